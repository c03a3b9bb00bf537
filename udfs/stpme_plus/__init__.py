"""The kernels of 'stpme_plus': three small networks over the paper's cells. docs/stpme-plus.md explains them."""
