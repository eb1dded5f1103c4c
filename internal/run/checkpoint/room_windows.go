package checkpoint

// MachineRoom has nothing to measure for, as Windows has no copies.
func MachineRoom() (available, total int64) { return 0, 0 }
