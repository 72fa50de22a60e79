import shutil
import tarfile

import yaml

from tests.support.local_cluster import client_program
from tests.support.release import CHART, package_chart
from tests.support.tools import REPOSITORY, run


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_the_chart_has_the_only_copy_of_the_plain_files():
    """The links point into the chart, since Flux drops links from the source of a chart."""
    for folder, originals in (("crds", "crds/*"), ("monitoring", "files/*.[jy]*")):
        assert {link.resolve() for link in (REPOSITORY / folder).iterdir()} == set(CHART.glob(originals))
    assert [path for path in CHART.rglob("*") if path.is_symlink()] == []


def test_the_package_has_the_chart_and_its_licence_and_no_litter(tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "yukta", ignore=shutil.ignore_patterns("__pycache__", ".helmignore"))
    wanted = files_in(chart)
    shutil.copy(CHART / ".helmignore", chart)
    (chart / "files/__pycache__").mkdir()
    for litter in ("files/__pycache__/check_leader.pyc", "values.yaml~", ".values.yaml.swp", "yukta-0.0.1.tgz"):
        (chart / litter).write_text("litter")

    package = package_chart(tmp_path, chart)
    with tarfile.open(package) as archive:
        assert {name.removeprefix("yukta/") for name in archive.getnames()} == wanted
        assert yaml.safe_load(archive.extractfile("yukta/Chart.yaml"))["annotations"] == {
            "artifacthub.io/license": "Apache-2.0"
        }
    run(client_program("helm"), "lint", "--strict", package, "--set=networkPolicy.enabled=true")
