"""Writes deliveries.csv, an invented table of parcel deliveries: python3 examples/make_deliveries.py"""

import csv
import random
from pathlib import Path

ROWS = 4000
rng = random.Random(7)


def pick(**weights: float) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def chance(probability: float) -> str:
    return "yes" if rng.random() < probability else "no"


def delivery() -> dict[str, str | float]:
    depot = pick(city=4, coast=3, hills=3)
    season = pick(summer=1, winter=1)
    snow = 0.0 if season == "summer" else 3.0 if depot == "hills" else 0.7
    weather = pick(dry=6 if season == "summer" else 3, rain=2, snow=snow)
    distance = rng.lognormvariate({"city": 1.6, "coast": 2.6, "hills": 3.1}[depot], 0.6)
    vehicle = pick(bike=6, van=3, truck=1) if distance < 8 else pick(bike=0.2, van=6, truck=4)
    rush_hour = chance(0.35)
    traffic = "heavy" if rng.random() < 0.1 + 0.55 * (rush_hour == "yes") + 0.25 * (weather != "dry") else "light"
    fragile = chance(0.25)
    stuck = traffic == "heavy" and vehicle != "bike"
    late = chance(0.04 + 0.5 * stuck + 0.35 * (weather == "snow"))
    damaged = chance(0.02 + 0.3 * (fragile == "yes"))
    complaint = chance(0.02 + 0.35 * (late == "yes") + 0.55 * (damaged == "yes"))
    return {
        "depot": depot,
        "season": season,
        "weather": weather,
        "distance_km": round(distance, 1),
        "vehicle": vehicle,
        "rush_hour": rush_hour,
        "traffic": traffic,
        "fragile": fragile,
        "late": late,
        "damaged": damaged,
        "complaint": complaint,
    }


if __name__ == "__main__":
    rows = [delivery() for _ in range(ROWS)]
    with Path(__file__).with_name("deliveries.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
