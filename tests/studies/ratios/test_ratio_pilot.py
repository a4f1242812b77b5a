import numpy as np
import pandas as pd
import pytest

from doe import constant_ratio
from studies import FailedRowsWarning, load, ratio_decisions, ratio_pilot, write_ratio_report

SETTINGS = constant_ratio({"mean": 1.0, "sd": 2.0}, [1, 10, 100])


def sample(rng, mean, sd, n=10):
    return rng.normal(mean, sd, size=n)


def by_mean(x):
    return {"standardised": x.mean() / x.std(), "raw": x.mean()}


def by_median(x):
    return {"standardised": np.median(x) / x.std(), "raw": np.median(x)}


METHODS = {"average": by_mean, "median": by_median}


def pilot(folder, methods=METHODS, **options):
    options = {"settings": SETTINGS, "n_jobs": 1, "same_numbers": 0} | options
    return ratio_pilot(sample, methods, folder=folder, **options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return pilot(folder, fixed={"n": 8}, replicates=800, same_numbers=3, title="Plain")


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    return pilot(
        tmp_path_factory.mktemp("crossed"),
        design=pd.DataFrame({"n": [5, 5, 9, 40]}),
        replicates=3,
        responses="standardised",
        compare=True,
        same_numbers=3,
        name="<script>$_$",
        title="Crossed",
    )


def test_each_method_and_metric_gets_a_verdict(plain):
    assert plain.tests.set_index("response")["verdict"].to_dict() == {
        "average: standardised": "interchangeable",
        "median: standardised": "interchangeable",
        "average: raw": "different",
        "median: raw": "different",
    }
    assert plain.decision.startswith("Keep mean and sd separate for raw. At n = 8,")
    assert load(plain.results.folder).table.equals(plain.results.table)


def test_only_the_check_shares_random_numbers(plain, crossed):
    check = plain.same_numbers.set_index("response")
    assert list(check.index[check["agrees"]]) == ["average: standardised", "median: standardised"]
    assert (check["datasets"] == 3).all() and crossed.same_numbers["agrees"].all()
    for finished, response in [(plain, "average: standardised"), (crossed, "median − average")]:
        assert finished.data[response].round(12).is_unique


def test_a_block_is_one_point_and_replicate_in_every_setting(crossed):
    blocks = crossed.data.groupby("block_")
    assert blocks.ngroups == 12 and (blocks["mean"].nunique() == 3).all()
    assert (blocks[["n", "replicate"]].nunique() == 1).all(axis=None)
    values = crossed.results.table["standardised"].to_numpy().reshape(-1, 2)
    assert crossed.data["median − average"].to_numpy() == pytest.approx(np.diff(values).ravel())


def test_too_few_replicates_give_the_number_needed(crossed):
    assert crossed.verdict == "inconclusive"
    assert f"about {crossed.tests['replicates_needed'][0]} data sets should" in crossed.decision


def test_more_replicates_reuse_the_stored_ones(tmp_path):
    first = pilot(tmp_path, responses="standardised", replicates=5).results.table
    larger = pilot(tmp_path, responses="standardised", replicates=800)
    # Equal timings show that the rows were not computed again.
    assert larger.results.table.query("replicate < 5").reset_index(drop=True).equals(first)
    assert larger.decision.startswith("mean/sd can stand in for mean and sd, for standardised.")


@pytest.mark.parametrize("share", [0.5, 1.0])
def test_a_setting_that_breaks_a_method_is_not_interchangeable(tmp_path, share):
    def fragile(x, rng):
        if x.std() > 60 and rng.random() < share:
            raise OverflowError
        return {"standardised": x.mean() / x.std()}

    with pytest.warns(FailedRowsWarning):
        broken = pilot(tmp_path, {"fragile": fragile, "median": by_median}, replicates=40)
    assert broken.tests.set_index("response")["verdict"]["fragile: failed"] == "different"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": SETTINGS[:1]}, "from 2 to 100 rows"),
        ({"settings": SETTINGS.iloc[[0, 1, 1]]}, "no two of them equal"),
        ({"settings": SETTINGS.assign(sd=1.0)}, "don't hold"),
        ({"fixed": {"m": 3}}, "not among simulate's arguments"),
        ({"fixed": {"n": [3, 4]}}, "one number or word"),
        ({"fixed": {"sd": 3}}, "share the columns"),
        ({"replicates": 1}, "at least 2 data sets"),
        ({"margin": 5}, "margin"),
        ({"same_numbers": -1}, "same_numbers"),
        ({"methods": {"average": by_mean}, "compare": True}, "needs two"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        pilot(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_misspelt_response_costs_one_data_set(tmp_path):
    with pytest.raises(ValueError, match="standardized"):
        pilot(tmp_path, responses="standardized")
    assert len(load(tmp_path).table) == 2


def test_report_opens_with_the_decisions(plain, crossed, tmp_path):
    page = write_ratio_report([plain, crossed], tmp_path / "report.html").read_text("utf-8")
    assert page.index("Keep mean and sd separate") < page.index("<img")
    assert "<script" not in page and "whether &lt;script&gt;$_$ can stand in" in page
    verdicts = pd.read_csv(tmp_path / "verdicts.csv")
    assert list(verdicts["verdict"]) == [*plain.tests["verdict"], "inconclusive"]
    results = pd.read_csv(tmp_path / "results.csv")
    assert results["pilot"].value_counts().to_dict() == {"Plain": 4800, "Crossed": 72}
    assert (tmp_path / "report-figures" / "plain-distances.pdf").exists()
    assert len(ratio_decisions([plain, plain, crossed])) == 2
