"""Debian's Chromium, without a window, for the pages that wafersim writes."""

import json
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

FLAGS = [
    "--headless=new",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-smooth-scrolling",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--window-size=1200,1000",
]


class Browser:
    def __init__(self, *flags):
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            pytest.skip("needs Debian's chromium and chromium-driver")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        for flag in [*FLAGS, *flags]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        # Told where the driver is, Selenium does not try to download one.
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))

    def open(self, page):
        self.driver.get("about:blank")
        self.requests()
        self.driver.get(page.as_uri())
        assert self.requests() == [page.as_uri()]
        self.assert_quiet()

    def requests(self):
        """The addresses that were asked for since the last call."""
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        asked = (e["params"] for e in events if e["method"] == "Network.requestWillBeSent")
        return [one["request"]["url"] for one in asked if one["request"]["url"] != "data:,"]

    def assert_quiet(self):
        console = self.driver.get_log("browser")
        assert not console, console
        assert self.requests() == []

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector="main"):
        return self.all(selector)[0].get_property("innerText")

    def sections(self):
        return [section.get_attribute("id") for section in self.all("section")]

    def drawing(self, element):
        """What an element holds once the next frame is drawn."""
        script = "requestAnimationFrame(() => arguments[1](arguments[0].innerHTML))"
        return self.driver.execute_async_script(script, element)

    def pointer_on(self, element, right=0, down=0):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        actions = webdriver.ActionChains(self.driver, duration=0)
        return actions.move_to_element_with_offset(element, right, down)

    def hover(self, element, right=0, down=0):
        """The tooltip at so many pixels from an element's middle."""
        self.pointer_on(element, right, down).perform()
        return self.all("#tooltip")[0].text

    def zoom(self, element):
        origin = ScrollOrigin.from_element(element)
        self.pointer_on(element).scroll_from_origin(origin, 0, -300).perform()

    def drag(self, element, right, down):
        self.pointer_on(element).click_and_hold().move_by_offset(right, down).release().perform()
