"""The HTML report in real Chromium. Needs chromium on PATH and the playwright package."""

import re
import shutil

import pytest

from council_clerk.report.common import Surroundings
from council_clerk.report.formats import render_report
from support.results import DIFF, DIFF_NAME, make_items, make_result

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
PICTURES = {"panel": "svg", "audit": "nav"}


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    return sum(weight * channel**2.2 for weight, channel in zip((0.2126, 0.7152, 0.0722), channels))


@pytest.mark.parametrize("protocol", PICTURES)
def test_a_demo_reads_well_everywhere_and_loads_nothing(council, protocol):
    result = council("demo", protocol, "--json").json
    path = council.project / "report.html"
    path.write_text(council("report", "--format", "html").out, encoding="utf-8")
    with playwright.sync_playwright() as driver:
        page, loaded = driver.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto(path.as_uri())
        assert page.locator("details").count() > 2 and page.locator("details[open]").count() == 0

        for media, scheme, dark in (
            ("screen", "light", False),
            ("screen", "dark", True),
            ("print", "dark", False),
        ):
            page.emulate_media(media=media, color_scheme=scheme)
            style = "s => [getComputedStyle(s).color, getComputedStyle(s).backgroundColor]"
            ink, paper = map(luminance, page.eval_on_selector("body", style))
            assert (paper < ink) == dark and (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) > 7
        assert page.pdf().startswith(b"%PDF")

        page.emulate_media(media="screen")
        if protocol == "panel":  # told apart by line style and by symbol, not by colour alone
            assert result["answer"] in page.inner_text("html")
            dashes = page.eval_on_selector_all(
                "polyline", "all => all.map(s => getComputedStyle(s).strokeDasharray)"
            )
            assert [dash != "none" for dash in dashes] == [
                bool(m["moved_because"]) for m in result["members"]
            ]
        else:
            assert " to fix: " in page.inner_text("header > p")
            assert page.locator("article").count() == len(result["items"])
        page.eval_on_selector_all("details", "all => all.forEach(fold => fold.open = true)")
        for width in (1100, 360):
            page.set_viewport_size({"width": width, "height": 700})
            # A replayed decision opens with its question, which its reader did not ask.
            notice = page.locator("header > ul").first.bounding_box()["height"]
            top = page.locator("header > p").first.bounding_box()["y"]
            assert top < (notice + 100 if protocol == "panel" else 250)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert 200 < page.locator(PICTURES[protocol]).bounding_box()["width"] <= width
    assert loaded == [path.as_uri()]


@pytest.mark.parametrize("width", [1100, 360])
@pytest.mark.parametrize("count", [5, 150])
def test_findings_can_be_narrowed_and_reached_with_no_script(tmp_path, count, width):
    items, path = make_items(count), tmp_path / "report.html"
    around = Surroundings(attachments={DIFF_NAME: DIFF})
    path.write_text(render_report(make_result(items), "html", around), encoding="utf-8")
    critical = [item for item in items if item.severity == "critical"]
    in_file = [item for item in items if item.where.startswith("shop/pay.py")]
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(path.as_uri())
        assert page.locator("script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width

        def assert_shown(expected):
            numbers = [f"finding-{item.item}" for item in expected]
            assert page.eval_on_selector_all("article:visible", "a => a.map(e => e.id)") == numbers
            assert page.locator("nav li:visible").count() == len(expected)

        assert_shown(items)
        severity, file = page.locator("select").all()
        severity.select_option("critical")
        assert_shown(critical)
        file.select_option(label=f"shop/pay.py ({len(in_file)})")
        assert_shown([item for item in critical if item in in_file])
        severity.select_option("all")
        assert_shown(in_file)
        page.locator("nav a:visible").last.click()
        menus = page.locator(".menus").bounding_box()
        top = page.locator(f"#finding-{in_file[-1].item}").bounding_box()["y"]
        assert menus["y"] + menus["height"] <= top < 700
