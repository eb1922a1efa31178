"""The names of the paper's features, and of the measurements that are reported beside them."""

MAPS = {"ktrans": "Ktrans", "rcbv": "rCBV"}
SERIES = {"ktrans": "dce", "rcbv": "dsc"}  # from which each can be computed
TREE = "c5.0"

PERCENTILES = (1, 5, 95, 99)
HISTOGRAM = ("minimum", "maximum", "mean", "sd", "skewness", "kurtosis", *(f"percentile_{p}" for p in PERCENTILES))
GREY_LEVELS = (8, 16, 32, 64, 256)
OVER_DIRECTIONS = ("mean", "range", "variance")
# The paper's name for each, and the radiomics engine's.
HARALICK = {
    "autocorrelation": "Autocorrelation",
    "contrast": "Contrast",
    "correlation": "Correlation",
    "cluster_shade": "ClusterShade",
    "cluster_prominence": "ClusterProminence",
    "dissimilarity": "DifferenceAverage",
    "energy": "JointEnergy",
    "entropy": "JointEntropy",
    "homogeneity": "Id",
    "maximum_probability": "MaximumProbability",
    "variance": "SumSquares",
    "sum_average": "SumAverage",
    "sum_variance": "ClusterTendency",
    "sum_entropy": "SumEntropy",
    "difference_variance": "DifferenceVariance",
    "difference_entropy": "DifferenceEntropy",
    "information_correlation_1": "Imc1",
    "information_correlation_2": "Imc2",
    "inverse_difference_moment": "Idm",
    "normalized_inverse_difference_moment": "Idmn",
}
FEATURES = (
    *(f"histogram_{name}" for name in HISTOGRAM),
    *(f"glcm{levels}_{name}_{summary}" for levels in GREY_LEVELS for name in HARALICK for summary in OVER_DIRECTIONS),
)
# Of each lesion in a cohort. No model learns from them.
MEASUREMENTS = ("voi_ml", *(f"hot_spot_{name}" for name in MAPS))


def map_of(feature: str) -> str:
    """The map that a column's name mentions, or nothing for a column such as age."""
    found = [name for name in MAPS if name in feature.casefold()]
    return found[0] if len(found) == 1 else ""
