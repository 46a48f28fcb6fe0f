"""The numbers that Liu et al. (ICCV 2023) published. Tables show them only in marked columns."""


def _table3(*values: float) -> dict[str, float]:
    metrics = "clean_accuracy", "masked_accuracy", "reverse_accuracy", "l1", "variance"
    return dict(zip(metrics, values, strict=True))


TABLE3 = {
    "3dcnn-importance": _table3(90.07, 90.07, 44.57, 63.74, 2e-6),
    "3dcnn-importance-compactness": _table3(91.45, 87.71, 89.28, 8.79, 0.01),
    "3dcnn-importance-reverse": _table3(91.45, 91.39, 76.12, 63.73, 0.03),
    "3dcnn": _table3(90.78, 89.45, 64.55, 57.35, 0.04),
    "default": _table3(98.66, 98.44, 55.58, 41.05, 0.12),
}

TABLE4 = {
    "compactness_weight": {0.001: 76.69, 0.0025: 78.44, 0.005: 80.28, 0.0075: 78.26, 0.01: 76.44},
    "importance_weight": {0.5: 76.68, 0.75: 77.50, 1.0: 80.28, 1.25: 78.18, 1.5: 78.83},
    "reverse_weight": {1.5: 77.77, 1.75: 77.04, 2.0: 80.28, 2.25: 78.76, 2.5: 83.78},
}
TABLE4_STD = {"compactness_weight": 1.39, "importance_weight": 1.22, "reverse_weight": 2.39}

# From the README of the authors' code.
F1 = {
    "dsi": {"published_f1_1": 81.95, "published_f1_2": 84.79, "published_f1_3": 91.03},
    "random": {"published_f1_1": 56.08, "published_f1_2": 75.18, "published_f1_3": 85.63},
}
