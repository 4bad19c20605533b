"""A made-up app's users: they sign up over time, form habits or don't, rest at weekends, drift off and come back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

USERS = 300_000
DAYS = 120
LOYAL_USER = 10_001

Users = NDArray[np.bool_]


@dataclass(frozen=True)
class Day:
    date: date
    signed_up: Users
    active: Users


class Population:
    def __init__(self, today: date) -> None:
        self.random = np.random.default_rng(1)
        self.dates = [today - timedelta(DAYS - 1 - index) for index in range(DAYS)]
        self.joined = self._sign_up_days()
        # Most users are casual, and a few come nearly every day.
        devoted = self._chance(0.12)
        self.keenness = np.where(devoted, self.random.beta(9, 1, USERS), self.random.beta(1.6, 3, USERS))
        self.weekend_factor = np.where(self._chance(0.35), 0.45, 1.0)
        self.paid = self._chance(0.02 + 0.3 * self.keenness**2)

    def days(self) -> Iterator[Day]:
        engaged, active = np.zeros(USERS, bool), np.zeros(USERS, bool)
        for index, day in enumerate(self.dates):
            age = index - self.joined
            # Leaving is likeliest in the first days, and less so for later sign-ups, as the app gets better.
            leaving = (0.012 + 0.5 / np.maximum(age, 1)) * (1.05 - self.keenness) * (1.2 - 0.4 * self.joined / DAYS)
            engaged = np.where(engaged, ~self._chance(leaving), (age > 0) & self._chance(0.004)) | (age == 0)
            # A streak is a reason to come back tomorrow.
            coming = np.where(active, self.keenness**0.7, self.keenness)
            coming *= (self.weekend_factor if day.weekday() >= 5 else 1) * min(1, self.random.normal(1, 0.015))
            active = (engaged & self._chance(coming)) | (age == 0)
            active[LOYAL_USER] = age[LOYAL_USER] >= 0 and DAYS - index not in (1, 14, 15, 24, 41)
            yield Day(day, age == 0, active)

    def _sign_up_days(self) -> NDArray[np.int64]:
        """Steady growth, with a launch and a campaign that fade. IDs rise with the day of sign-up."""
        index = np.arange(DAYS)
        rate = (1 + index / 70) * self.random.normal(1, 0.06, DAYS)
        for start, height in ((0, 1.5), (74, 2.5)):
            rate += height * np.exp(-abs(index - start) / 4) * (index >= start)
        return np.sort(self.random.choice(DAYS, USERS, p=rate / rate.sum()))

    def _chance(self, probability: float | NDArray[np.float64]) -> Users:
        return self.random.random(USERS) < probability


def bitmap(users: Users) -> bytes:
    """The string that SETBIT would have built."""
    return np.packbits(users).tobytes().rstrip(b"\0")
