"""PyRadiomics' feature names. Each class lists them in the order in which its module returns the values."""

FEATURES = {
    "firstorder": (
        "Energy", "TotalEnergy", "RootMeanSquared", "Entropy", "Uniformity", "Minimum", "10Percentile", "Median",
        "90Percentile", "Maximum", "InterquartileRange", "Range", "Mean", "MeanAbsoluteDeviation",
        "RobustMeanAbsoluteDeviation", "Variance", "StandardDeviation", "Skewness", "Kurtosis",
    ),
    "glcm": (
        "JointAverage", "SumSquares", "Autocorrelation", "Correlation", "JointEnergy", "JointEntropy",
        "MaximumProbability", "Imc1", "Imc2", "SumAverage", "SumEntropy", "ClusterTendency", "ClusterShade",
        "ClusterProminence", "Contrast", "DifferenceAverage", "DifferenceVariance", "DifferenceEntropy", "Id", "Idn",
        "Idm", "Idmn", "InverseVariance", "MCC",
    ),
    "gldm": (
        "SmallDependenceEmphasis", "LargeDependenceEmphasis", "GrayLevelNonUniformity",
        "GrayLevelNonUniformityNormalized", "DependenceNonUniformity", "DependenceNonUniformityNormalized",
        "DependencePercentage", "GrayLevelVariance", "DependenceVariance", "DependenceEntropy", "LowGrayLevelEmphasis",
        "HighGrayLevelEmphasis", "SmallDependenceLowGrayLevelEmphasis", "SmallDependenceHighGrayLevelEmphasis",
        "LargeDependenceLowGrayLevelEmphasis", "LargeDependenceHighGrayLevelEmphasis",
    ),
    "glrlm": (
        "ShortRunEmphasis", "LongRunEmphasis", "GrayLevelNonUniformity", "GrayLevelNonUniformityNormalized",
        "RunLengthNonUniformity", "RunLengthNonUniformityNormalized", "RunPercentage", "GrayLevelVariance",
        "RunVariance", "RunEntropy", "LowGrayLevelRunEmphasis", "HighGrayLevelRunEmphasis",
        "ShortRunLowGrayLevelEmphasis", "ShortRunHighGrayLevelEmphasis", "LongRunLowGrayLevelEmphasis",
        "LongRunHighGrayLevelEmphasis",
    ),
    "glszm": (
        "SmallAreaEmphasis", "LargeAreaEmphasis", "GrayLevelNonUniformity", "GrayLevelNonUniformityNormalized",
        "SizeZoneNonUniformity", "SizeZoneNonUniformityNormalized", "ZonePercentage", "GrayLevelVariance",
        "ZoneVariance", "ZoneEntropy", "LowGrayLevelZoneEmphasis", "HighGrayLevelZoneEmphasis",
        "SmallAreaLowGrayLevelEmphasis", "SmallAreaHighGrayLevelEmphasis", "LargeAreaLowGrayLevelEmphasis",
        "LargeAreaHighGrayLevelEmphasis",
    ),
    "ngtdm": (
        "Coarseness", "Contrast", "Busyness", "Complexity", "Strength",
    ),
    "shape": (
        "MeshVolume", "VoxelVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity", "SphericalDisproportion",
        "Compactness1", "Compactness2", "Maximum2DDiameterSlice", "Maximum2DDiameterColumn", "Maximum2DDiameterRow",
        "Maximum3DDiameter", "MajorAxisLength", "MinorAxisLength", "LeastAxisLength", "Elongation", "Flatness",
    ),
    "shape2D": (
        "MeshSurface", "PixelSurface", "Perimeter", "PerimeterSurfaceRatio", "Sphericity", "SphericalDisproportion",
        "MaximumDiameter", "MajorAxisLength", "MinorAxisLength", "Elongation",
    ),
}  # fmt: skip

SHAPE_CLASSES = ("shape", "shape2D")
DEFAULT_CLASSES = tuple(family for family in FEATURES if family != "shape2D")

# Functions of other features: given only when they are asked for by name.
OFF_BY_DEFAULT = ("StandardDeviation", "SphericalDisproportion", "Compactness1", "Compactness2")

# Copies of other features, or constants: PyRadiomics accepts these names and gives nothing for them.
REMOVED = {
    "glcm": ("Dissimilarity", "Homogeneity1", "Homogeneity2", "SumVariance"),
    "gldm": ("GrayLevelNonUniformityNormalized", "DependencePercentage"),
}


def enabled_features(family: str, listed: tuple[str, ...] | None) -> list[str]:
    """The features that a class yields, in PyRadiomics' order: as listed, or else as its method names sort."""
    defaults = (name for name in FEATURES[family] if name not in OFF_BY_DEFAULT)
    names = listed or sorted(defaults, key=lambda name: f"{name}FeatureValue")
    return [name for name in names if name not in REMOVED.get(family, ())]
