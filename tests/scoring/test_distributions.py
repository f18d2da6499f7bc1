"""The survival functions, against SciPy's."""

import numpy as np
import pytest
import scipy.special
import scipy.stats

from featsel_cli.scoring.distributions import chi2_logsf, chi2_sf, convert_chi2_dof, f_sf


@pytest.mark.parametrize("dof", [1, 2, 3, 4, 19, 100, 735, 99_999])
def test_chi2_sf_matches_scipy(dof):
    statistics = np.append(np.geomspace(1e-12, 1e6, 500), dof * np.linspace(0, 2, 401))
    expected = scipy.special.chdtrc(dof, statistics)
    assert chi2_sf(statistics, np.array(dof)) == pytest.approx(expected, rel=1e-9, abs=1e-300)


def test_chi2_logsf_matches_closed_forms_beyond_underflow():
    statistics = np.geomspace(1e-3, 1e9, 60)
    expected_by_dof = {
        1: np.log(2) + scipy.special.log_ndtr(-np.sqrt(statistics)),
        4: np.log1p(statistics / 2) - statistics / 2,
    }
    for dof, expected in expected_by_dof.items():
        assert chi2_logsf(statistics, np.full(60, dof)) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("dof", "target_dof"), [(1, 1), (19, 1), (12, 3), (1000, 100)])
def test_convert_chi2_dof_keeps_the_tail_probability(dof, target_dof):
    tails = np.geomspace(1e-290, 0.9, 40)
    actual = convert_chi2_dof(scipy.stats.chi2.isf(tails, dof), np.full(40, dof), target_dof)
    assert actual == pytest.approx(scipy.stats.chi2.isf(tails, target_dof))


@pytest.mark.parametrize("between_dof", [1, 2, 3, 19, 735, 99_999])
def test_f_sf_matches_scipy(between_dof):
    statistics = np.r_[0, np.geomspace(1e-300, 1e300, 61), np.linspace(0.01, 40, 800), np.inf]
    for within_dof in (1, 2, 7, 100, 1999, 2000, 10**5, 10**9):
        expected = scipy.special.fdtrc(between_dof, within_dof, statistics)
        actual = f_sf(statistics, np.array(between_dof), np.array(within_dof))
        assert actual == pytest.approx(expected, rel=1e-9, abs=1e-280)
