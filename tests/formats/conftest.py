import shutil
import subprocess
from pathlib import Path

import pytest

from thesis_lib.data.arff import read_arff

WEKA = Path("/usr/share/java/weka.jar")


@pytest.fixture
def through_weka(tmp_path):
    """Have Weka read a file and write it again, and give the frame that it wrote."""
    if not (WEKA.is_file() and shutil.which("java")):
        pytest.skip("Weka is not installed (Debian: apt-get install weka)")

    def through_weka(path):
        again = tmp_path / "weka.arff"
        java = ["java", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-cp", WEKA]
        subprocess.run([*java, "weka.filters.AllFilter", "-i", path, "-o", again], check=True)
        return read_arff(again).frame

    return through_weka
