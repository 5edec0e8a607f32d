"""Random choices that read well."""

import random
from typing import TypeVar

Item = TypeVar("Item")


class Dice(random.Random):
    def one_of(self, *items: Item) -> Item:
        return self.choice(items)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def divisor(self, number: int) -> int:
        return self.choice([each for each in range(1, number + 1) if number % each == 0])
