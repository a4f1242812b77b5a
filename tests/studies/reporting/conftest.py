import pytest

from studies.reporting.page import Section


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of a small report's time."""
    figures = {}
    monkeypatch.setattr(Section, "figure", lambda self, name, ax, _: figures.update({name: ax}))
    return figures
