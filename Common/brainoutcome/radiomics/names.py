"""pyradiomics' feature names, each class in the order in which its kernel returns them."""

CLASSES: dict[str, tuple[str, ...]] = {
    family: tuple(names.split())
    for family, names in {
        "shape": """MeshVolume VoxelVolume SurfaceArea SurfaceVolumeRatio Sphericity Compactness1 Compactness2
            SphericalDisproportion Maximum2DDiameterSlice Maximum2DDiameterColumn Maximum2DDiameterRow
            Maximum3DDiameter MajorAxisLength MinorAxisLength LeastAxisLength Elongation Flatness""",
        "firstorder": """Minimum 10Percentile Median 90Percentile Maximum Range InterquartileRange Mean Variance
            StandardDeviation Skewness Kurtosis MeanAbsoluteDeviation RobustMeanAbsoluteDeviation Energy TotalEnergy
            RootMeanSquared Entropy Uniformity""",
        "glcm": """JointAverage SumSquares Autocorrelation Correlation SumAverage ClusterTendency ClusterShade
            ClusterProminence SumEntropy Contrast DifferenceAverage DifferenceVariance DifferenceEntropy Id Idn Idm Idmn
            InverseVariance JointEnergy JointEntropy MaximumProbability Imc1 Imc2 MCC""",
        "gldm": """SmallDependenceEmphasis LargeDependenceEmphasis DependenceNonUniformity
            DependenceNonUniformityNormalized DependenceVariance LowGrayLevelEmphasis HighGrayLevelEmphasis
            GrayLevelNonUniformity GrayLevelVariance SmallDependenceLowGrayLevelEmphasis
            SmallDependenceHighGrayLevelEmphasis LargeDependenceLowGrayLevelEmphasis
            LargeDependenceHighGrayLevelEmphasis DependenceEntropy""",
        "glrlm": """ShortRunEmphasis LongRunEmphasis RunLengthNonUniformity RunLengthNonUniformityNormalized RunVariance
            LowGrayLevelRunEmphasis HighGrayLevelRunEmphasis GrayLevelNonUniformity GrayLevelVariance
            ShortRunLowGrayLevelEmphasis ShortRunHighGrayLevelEmphasis LongRunLowGrayLevelEmphasis
            LongRunHighGrayLevelEmphasis RunEntropy GrayLevelNonUniformityNormalized RunPercentage""",
        "glszm": """SmallAreaEmphasis LargeAreaEmphasis SizeZoneNonUniformity SizeZoneNonUniformityNormalized
            ZoneVariance LowGrayLevelZoneEmphasis HighGrayLevelZoneEmphasis GrayLevelNonUniformity GrayLevelVariance
            SmallAreaLowGrayLevelEmphasis SmallAreaHighGrayLevelEmphasis LargeAreaLowGrayLevelEmphasis
            LargeAreaHighGrayLevelEmphasis ZoneEntropy GrayLevelNonUniformityNormalized ZonePercentage""",
        "ngtdm": "Coarseness Contrast Busyness Complexity Strength",
    }.items()
}
# Functions of other features, which pyradiomics gives only when they are named.
ON_REQUEST = frozenset({"Compactness1", "Compactness2", "SphericalDisproportion", "StandardDeviation"})


def usual(family: str) -> list[str]:
    """A class's features as pyradiomics lists them by default."""
    return sorted((name for name in CLASSES[family] if name not in ON_REQUEST), key=lambda name: name + "FeatureValue")
