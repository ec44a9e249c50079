"""What every task's training shares: the loop, splits, calibration and export."""
