import ast
import csv
import re

import numpy as np
import pytest

import brainoutcome
from radiomics_cases import assert_same, first_row

# The IBSI's tag and our name, by class.
IBSI = {
    "shape": """morph_volume MeshVolume morph_vol_approx VoxelVolume morph_area_mesh SurfaceArea
        morph_av SurfaceVolumeRatio morph_comp_1 Compactness1 morph_comp_2 Compactness2 morph_sphericity Sphericity
        morph_sph_dispr SphericalDisproportion morph_diam Maximum3DDiameter morph_pca_elongation Elongation
        morph_pca_flatness Flatness morph_pca_maj_axis MajorAxisLength morph_pca_min_axis MinorAxisLength
        morph_pca_least_axis LeastAxisLength""",
    "firstorder": """stat_mean Mean stat_var Variance stat_skew Skewness stat_kurt Kurtosis stat_median Median
        stat_min Minimum stat_p10 10Percentile stat_p90 90Percentile stat_max Maximum stat_iqr InterquartileRange
        stat_range Range stat_mad MeanAbsoluteDeviation stat_rmad RobustMeanAbsoluteDeviation stat_energy Energy
        stat_rms RootMeanSquared ih_entropy Entropy ih_uniformity Uniformity""",
    "glcm": """joint_max MaximumProbability joint_avg JointAverage joint_var SumSquares joint_entr JointEntropy
        diff_avg DifferenceAverage diff_var DifferenceVariance diff_entr DifferenceEntropy sum_avg SumAverage
        sum_entr SumEntropy energy JointEnergy contrast Contrast inv_diff Id inv_diff_norm Idn inv_diff_mom Idm
        inv_diff_mom_norm Idmn inv_var InverseVariance corr Correlation auto_corr Autocorrelation
        clust_tend ClusterTendency clust_shade ClusterShade clust_prom ClusterProminence info_corr1 Imc1
        info_corr2 Imc2""",
    "glrlm": """sre ShortRunEmphasis lre LongRunEmphasis lgre LowGrayLevelRunEmphasis hgre HighGrayLevelRunEmphasis
        srlge ShortRunLowGrayLevelEmphasis srhge ShortRunHighGrayLevelEmphasis lrlge LongRunLowGrayLevelEmphasis
        lrhge LongRunHighGrayLevelEmphasis glnu GrayLevelNonUniformity glnu_norm GrayLevelNonUniformityNormalized
        rlnu RunLengthNonUniformity rlnu_norm RunLengthNonUniformityNormalized r_perc RunPercentage
        gl_var GrayLevelVariance rl_var RunVariance rl_entr RunEntropy""",
    "glszm": """sze SmallAreaEmphasis lze LargeAreaEmphasis lgze LowGrayLevelZoneEmphasis
        hgze HighGrayLevelZoneEmphasis szlge SmallAreaLowGrayLevelEmphasis szhge SmallAreaHighGrayLevelEmphasis
        lzlge LargeAreaLowGrayLevelEmphasis lzhge LargeAreaHighGrayLevelEmphasis glnu GrayLevelNonUniformity
        glnu_norm GrayLevelNonUniformityNormalized zsnu SizeZoneNonUniformity zsnu_norm SizeZoneNonUniformityNormalized
        z_perc ZonePercentage gl_var GrayLevelVariance zs_var ZoneVariance zs_entr ZoneEntropy""",
    "gldm": """lde SmallDependenceEmphasis hde LargeDependenceEmphasis lgce LowGrayLevelEmphasis
        hgce HighGrayLevelEmphasis ldlge SmallDependenceLowGrayLevelEmphasis ldhge SmallDependenceHighGrayLevelEmphasis
        hdlge LargeDependenceLowGrayLevelEmphasis hdhge LargeDependenceHighGrayLevelEmphasis
        glnu GrayLevelNonUniformity dcnu DependenceNonUniformity dcnu_norm DependenceNonUniformityNormalized
        gl_var GrayLevelVariance dc_var DependenceVariance dc_entr DependenceEntropy""",
    "ngtdm": "coarseness Coarseness contrast Contrast busyness Busyness complexity Complexity strength Strength",
}
PREFIXES = {"glcm": "cm", "glrlm": "rlm", "glszm": "szm", "gldm": "ngl", "ngtdm": "ngt"}


@pytest.mark.parametrize(
    ("setting", "matrices", "others"),
    [
        ({}, "3D_avg", "3D"),
        ({"weightingNorm": "no_weighting"}, "3D_comb", "3D"),
        ({"force2D": True}, "2_5D_avg", "2_5D"),
        ({"force2D": True, "weightingNorm": "no_weighting"}, "2_5D_comb", "2_5D"),
    ],
)
def test_the_ibsi_phantom_gives_the_reference_values(data, setting, matrices, others):
    with (data / "ibsi" / "reference_values.csv").open(encoding="utf-8-sig") as file:
        published = {row["tag"]: row for row in csv.DictReader(file) if row["dataset"] == "digital phantom"}
    classes = {family: words.split()[1::2] for family, words in IBSI.items()}
    params = {"setting": {"binWidth": 1} | setting, "featureClass": classes}
    ours = first_row(brainoutcome.radiomics(data / "ibsi/phantom.nii.gz", data / "ibsi/mask.nii.gz", params=params))
    ours["original_firstorder_Kurtosis"] -= 3  # the IBSI's is the excess
    for axis in ("Major", "Minor", "Least"):  # and its covariance divides by N - 1, for 74 voxels
        ours[f"original_shape_{axis}AxisLength"] *= np.sqrt(74 / 73)
    differing = {}
    for family, words in IBSI.items():
        for tag, name in zip(words.split()[::2], classes[family], strict=True):
            if family in PREFIXES:
                tag = f"{PREFIXES[family]}_{tag}_{matrices if family in ('glcm', 'glrlm') else others}"
            expected, value = float(published[tag]["reference value"]), ours[f"original_{family}_{name}"]
            rounding = 0.51 * 10 ** (np.floor(np.log10(abs(expected))) - 2)  # it gives three digits
            if abs(value - expected) > float(published[tag]["tolerance"] or 0) + rounding:
                differing[tag] = value, expected
    assert len(ours) == 105
    assert not differing


@pytest.mark.parametrize("family", ["shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"])
def test_pyradiomics_own_baselines_are_met_under_each_of_their_settings(data, family):
    folder = data / "radiomics_reference"
    with (folder / f"baseline_{family}.csv").open() as file:
        rows = {row.pop("featureName"): row for row in csv.DictReader(file)}
    cases = [case for case in rows["diagnostics_Configuration_Settings"] if case.startswith("brain1")]
    assert len(cases) >= 2
    for case in cases:
        expected = {name: float(row[case]) for name, row in rows.items() if name.startswith("original_")}
        # The stored mesh values are not those of release 3.0.1, which the comparison with pyradiomics covers.
        expected = {
            name: value for name, value in expected.items() if not re.search("Mesh|Surface|Spher|Compact", name)
        }
        params = {
            "setting": ast.literal_eval(rows["diagnostics_Configuration_Settings"][case]),
            "featureClass": {family: [name.split("_")[2] for name in expected]},
        }
        result = brainoutcome.radiomics(folder / "brain1_image.nrrd", folder / "brain1_label.nrrd", params=params)
        assert_same(first_row(result), expected)
