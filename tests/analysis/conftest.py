import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def long_table():
    """Builds a results table from a points × replicates array for each method."""

    def build(methods, metric="mse", **factors):
        values = np.stack(list(methods.values()), axis=-1)
        point, replicate, method = np.indices(values.shape).reshape(3, -1)
        columns = {"point": 10**14 + 7 * point, "replicate": replicate}
        columns["method"] = np.array(list(methods))[method]
        columns |= {name: np.asarray(levels)[point] for name, levels in factors.items()}
        return pd.DataFrame(columns | {metric: values.ravel()})

    return build


@pytest.fixture(scope="session")
def drawn_text():
    """The text that a figure shows; a name taken for a formula would be split up."""

    def read(ax):
        picture = io.BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(picture, format="svg")
        root = ElementTree.fromstring(picture.getvalue())
        return "\n".join(node.text or "" for node in root.iterfind(".//{*}text"))

    return read
