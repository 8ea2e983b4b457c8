from .cross_products import CrossProducts
from .loss import Loss
from .runtime import Runtime

class GramLoss(Loss):
    def __init__(self, products: CrossProducts, fit_intercept: bool, runtime: Runtime) -> None: ...
