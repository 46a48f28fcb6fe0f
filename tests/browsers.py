"""A pytest plugin: one browser of each kind for all tests."""

import os
import shutil

import pytest
from selenium import webdriver


def chromium(downloads):
    program, driver = _programs(("chromium",), "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless", "disable-gpu", "disable-background-networking"
    for flag in flags + ("no-sandbox",) * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox(downloads):
    program, driver = _programs(("firefox-esr", "firefox"), "geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    options.set_preference("security.fileuri.strict_origin_policy", True)  # the driver's is False
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def _programs(names, driver):
    found = next(filter(None, map(shutil.which, names)), None), shutil.which(driver)
    if None in found:
        pytest.skip(f"needs {names[-1]} and {driver}")
    return found


@pytest.fixture(scope="session", params=[chromium, pytest.param(firefox, marks=pytest.mark.slow)])
def started(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as driver:
        driver.downloads = downloads
        driver.set_window_size(1366, 768)
        yield driver


@pytest.fixture
def browser(started):
    yield started
    started.execute_script("localStorage.clear()")
    if started.name == "chrome":
        assert not [entry for entry in started.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.fixture
def phone(browser):
    if browser.name != "chrome":
        pytest.skip("Firefox has no window so narrow")
    screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})
