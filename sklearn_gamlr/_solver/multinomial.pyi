from .family import Family

class Multinomial(Family):
    def __init__(self, n_classes: int) -> None: ...
