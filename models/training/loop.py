"""The one training loop."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...jobs.errors import DeviceError, InputError
from ...jobs.events import STOP_TRAINING, Event, Listener

# Below this many weights, threads cost more than they gain. One thread also repeats exactly on any computer.
_WORTH_THREADS = 100_000
_THREADS = torch.get_num_threads()


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train. ``patience`` is in epochs without a better score."""

    epochs: int
    steps: int
    learning_rate: float
    weight_decay: float = 1e-4
    patience: int = 8


def choose_device(wanted: str, log: Callable[[str], None]) -> torch.device:
    """The GPU if a real kernel runs on it and the user allows it, else the CPU."""
    reason = "as requested"
    if wanted != "cpu":
        try:
            torch.ones(2, device="cuda").sum().item()
        except (AssertionError, RuntimeError) as error:
            reason = f"CUDA is not usable: {error}"
            if wanted == "cuda":
                raise DeviceError(f"{reason}. Set DEVICE to auto or cpu.") from error
        else:
            log(f"Device: CUDA ({torch.cuda.get_device_name()}).")
            return torch.device("cuda")
    log(f"Device: CPU ({reason}).")
    return torch.device("cpu")


def fit(
    module: nn.Module,
    next_loss: Callable[[], Tensor],
    schedule: Schedule,
    score: Callable[[], float] | None = None,
    listener: Listener = lambda event: None,
) -> None:
    """Train ``module`` where it is, and leave it in evaluation mode with its best weights.

    Args:
        module: Holds every trained parameter, those of the loss too.
        next_loss: Draws a batch and returns its loss.
        schedule: The length and the learning rate, which warms up and then follows a cosine.
        score: Validates; higher is better. Without it the last epoch is kept.
        listener: Gets an ``epoch`` and a ``progress`` event per epoch.
    """
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    on_gpu = parameters[0].is_cuda
    is_small = sum(parameter.numel() for parameter in parameters) < _WORTH_THREADS
    torch.set_num_threads(1 if is_small else _THREADS)
    optimiser = torch.optim.AdamW(
        parameters, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    total = schedule.epochs * schedule.steps
    rate = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, 20 * (step + 1) / total) * (1 + math.cos(math.pi * step / total)) / 2
    )
    scaler = torch.amp.GradScaler(enabled=on_gpu)
    best_score, best_epoch, best_state = -math.inf, 0, None
    for epoch in range(1, schedule.epochs + 1):
        module.train()
        losses = []
        for _ in range(schedule.steps):
            optimiser.zero_grad()
            with torch.autocast(parameters[0].device.type, enabled=on_gpu):
                loss = next_loss()
            scaler.scale(loss).backward()
            scaler.unscale_(optimiser)
            nn.utils.clip_grad_norm_(parameters, 2.0, foreach=True)
            scaler.step(optimiser)
            scaler.update()
            rate.step()
            losses.append(loss.detach())
            if STOP_TRAINING.is_set():
                break
        module.eval()
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise InputError("Training diverged. Check the inputs for extreme values, and SCALE and OFFSET.")
        with torch.no_grad():
            current = score() if score else None
        listener(Event("epoch", {"epoch": epoch, "loss": mean_loss, "score": current}))
        listener(Event("progress", epoch / schedule.epochs))
        if current is not None and current > best_score:
            best_score, best_epoch, best_state = current, epoch, copy.deepcopy(module.state_dict())
        elif current is not None and epoch - best_epoch >= schedule.patience:
            break
        if STOP_TRAINING.is_set():
            break
    if best_state:
        module.load_state_dict(best_state)
