"""The Processing algorithms: parameters in, a job out."""

from .doctor import DoctorAlgorithm
from .download_imagery import DownloadImageryAlgorithm
from .prepare_imagery import PrepareImageryAlgorithm
from .setup import SetupAlgorithm
from .train_water import TrainWaterAlgorithm
from .water_extent import WaterExtentAlgorithm

ALGORITHMS = (
    WaterExtentAlgorithm,
    PrepareImageryAlgorithm,
    DownloadImageryAlgorithm,
    TrainWaterAlgorithm,
    SetupAlgorithm,
    DoctorAlgorithm,
)
