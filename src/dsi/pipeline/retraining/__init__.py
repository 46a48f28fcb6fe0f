"""The policy-improvement experiment, on Seaquest and on DoorKey."""
