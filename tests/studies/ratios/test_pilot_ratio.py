import pandas as pd
import pytest

from studies.pilot_ratio import declare, main, parser


def test_the_settings_are_the_papers():
    first, second, third = (declare(pilot, 6, seed=1) for pilot in (1, 2, 3))
    assert first["settings"].to_numpy().tolist() == [[300 * k, 100 * k] for k in range(1, 6)]
    assert second["settings"].to_numpy().tolist() == [[k, k] for k in (1, 3, 5, 7, 9)]
    assert third["settings"].equals(second["settings"]) and len(third["design"]) == 6
    assert third["design"]["n"].between(100, 500).all()
    assert third["design"]["p"].between(501, 1000).all()


def test_one_pilot_runs_alone_and_its_settings_agree_on_the_same_numbers(tmp_path, capsys):
    main(parser.parse_args(["--pilot=3", "--replicates=2", "--jobs=1", f"--out={tmp_path}"]))
    assert "undecided whether θ/σ" in capsys.readouterr().out
    verdicts = pd.read_csv(tmp_path / "verdicts.csv")
    assert list(verdicts["response"]) == [
        "lasso − ridge",
        "elastic net − ridge",
        "elastic net − lasso",
    ]
    assert (verdicts["replicates_needed"] > 2).all()
    assert len(pd.read_csv(tmp_path / "results.csv")) == 5 * 2 * 3
    assert "the responses agree" in (tmp_path / "report.html").read_text("utf-8")


def test_a_bad_margin_is_refused_before_any_work(tmp_path):
    with pytest.raises(ValueError, match="margin"):
        main(parser.parse_args(["--margin", "2", "--out", str(tmp_path / "run")]))
    assert not (tmp_path / "run").exists()
