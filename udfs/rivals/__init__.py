"""The kernels of the methods that the paper compares STP-ME with."""
