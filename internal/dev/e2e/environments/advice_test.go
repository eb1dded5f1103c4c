package environments

import (
	"path/filepath"
	"strings"
	"testing"

	"amkernel/internal/dev/harness"
)

func TestAdviceOnMissingModules(t *testing.T) {
	t.Parallel()
	m := offline(t)
	venv := filepath.Join(m.Temp, "empty")
	m.run(harness.Python(t), "-m", "venv", "--without-pip", venv)
	m.WriteFile("src/shop/cart.py", "total = 3")
	m.WriteFile("yaml/settings.txt", "a folder of that name is no reason to advise otherwise")
	m.WriteFile("library/cv2.py", "")
	m.WriteFile("library/__init__.py", "")
	c := m.Serve("--python", venv)
	for cell, want := range map[string]string{
		"import cv2, os\nfrom PIL import Image\nimport sklearn.svm as svm":    "%pip install opencv-python-headless pillow scikit-learn",
		"import pandas as pd\npd.read_excel('a.xlsx').plot()":                 "%pip install pandas openpyxl matplotlib",
		"from google.cloud import storage":                                    "%pip install google-cloud-storage",
		"import bs4\ntry:\n    import optional\nexcept ImportError:\n    ...": "%pip install beautifulsoup4",
		"import bs4, shop\n'''\nimport quoted\n'''":                           "%pip install beautifulsoup4",
		"__import__('--index-url=elsewhere')":                                 "%pip install NAME",
		"# /// script\n# dependencies = ['rich>=13']\n# ///\nimport rich":     "%pip install 'rich>=13'",
	} {
		same(t, cell, advisedCell(t, c.Exec(cell).Expect(t, "failed", "ModuleNotFoundError")), want)
	}
	c.Equal(advisedCell(t, c.Exec("from shop import cart"))+"\nfrom shop import cart\ncart.total", "3")
	harness.Contains(t, c.Exec("import subprocess, sys; subprocess.check_call([sys.executable, '-m', 'pip', 'install', 'x'])").Error.Message, "`%pip install NAME`")
	if message := c.Exec("from os import absent").Expect(t, "failed", "ImportError").Error.Message; strings.Contains(message, "pip") {
		t.Errorf("a missing name is no missing package: %s", message)
	}
}

func TestAdviceOnWhatLibrariesImportLate(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "--python", harness.Need(t, "TEST_SCIENCE_PYTHON"))
	c.Must("import io, pandas, polars")
	for cell, want := range map[string]string{
		"pandas.read_excel(io.BytesIO(), engine='odf')":  "%pip install odfpy",
		"pandas.read_excel(io.BytesIO(), engine='xlrd')": "%pip install xlrd",
		"polars.read_excel(io.BytesIO(b'PK'))":           "%pip install fastexcel",
	} {
		same(t, cell, advisedCell(t, c.Exec(cell)), want)
	}

	const header = "# /// script\n# requires-python = \">=3.9\"\n# dependencies = [\n#   \"pandas>=1,<99\",  # it's there\n#   \"numpy<1\",\n" +
		"#   \"absent[extra]\",\n#   \"pywin32; sys_platform == 'win32'\",\n# ]\n# ///\n1"
	for _, cell := range []string{header, strings.ReplaceAll(header, "\n", "\r\n")} {
		harness.Contains(t, c.Equal(cell, "1").Notice()+"$", ": %pip install 'numpy<1' 'absent[extra]'$")
	}
	same(t, "notices where all is met", c.Must("# /// script\n# dependencies = ['pandas']\n# ///").Notice(), "")
}
