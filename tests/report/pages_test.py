"""Opens the reports in headless Chromium. With SCREENSHOTS set to a folder, it leaves a picture of each there."""

import http.server
import json
import os
import sys
import threading
import unittest

from browser import CHROMIUM, Browser
from cases import CASES, HOSTILE, folder, rankcast, written

WIDE, NARROW = 1400, 380
RUN = ["time", "memory", "topology", "timeline"]
SECTIONS = {
    "plan": ["throughput", "layouts", "pools", "rejected", *RUN],
    "plan-compared": ["clusters", "throughput", "layouts", "pools", *RUN],
    "simulate-pools": ["throughput", *RUN],
    "plan-too-slow": ["throughput", "pools", "rejected"],
    "plan-too-large": ["rejected"],
    "plan-no-request": [],
    "simulate": ["throughput", *RUN],
    "simulate-windows": ["windows", "throughput", *RUN],
    "simulate-misses": ["throughput", *RUN],
    "simulate-one-token": ["throughput", *RUN],
    "simulate-hangs": ["waits", "memory", "topology"],
    "simulate-1024": ["throughput", *RUN],
    "check": ["waits", "memory", "topology", "coverage"],
    "check-fails": ["memory", "topology", "coverage"],
    "check-trace": ["waits", "coverage"],
    "validate": ["agreement", "figures"],
}
# Axes and text are grey, so coloured pixels inside a chart's plot are its data.
COLOURED_PIXELS = """[...document.querySelectorAll("canvas")].map((canvas) => {
    const {left, top, width, height} = Chart.getChart(canvas).chartArea;
    const pixels = canvas.getContext("2d").getImageData(left - 8, top - 8, width + 16, height + 16).data;
    let count = 0;
    for (let at = 0; at < pixels.length; at += 4) count += pixels[at + 3] > 128 && pixels[at + 2] - pixels[at] > 80;
    return count;
})"""


def setUpModule():
    global browser
    browser = Browser()
    unittest.addModuleCleanup(browser.close)


def show(case, **options):
    browser.open(written(case).page, **options)
    return written(case).result


def each(selector, expression="node.innerText"):
    return browser.value(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => {expression})")


def table(section):
    return each(f"#{section} tbody tr", "[...node.cells].map((cell) => cell.innerText)")


def datasets(section):
    """For each of a section's charts, what Chart.js was given to draw."""
    return each(f"#{section} canvas", "Chart.getChart(node).data.datasets.map(({label, data}) => ({label, data}))")


def overflow_px():
    return browser.value("document.documentElement.scrollWidth - document.documentElement.clientWidth")


class PageTest(unittest.TestCase):
    def assert_shows(self, texts, values):
        """To three significant digits."""
        for text, value in zip(texts, values, strict=True):
            self.assertAlmostEqual(float(text.replace(",", "").rstrip("*%")), value, delta=abs(value) * 0.0051)


class EveryPage(PageTest):
    def test_it_is_quiet_drawn_and_fits_wide_and_narrow(self):
        for case in CASES:
            for width in (WIDE, NARROW):
                with self.subTest(case=case, width=width):
                    result = show(case, width=width)
                    self.assertEqual((browser.complaints(), browser.requests(), overflow_px()), ([], [], 0))
                    self.assertEqual(each("#verdict"), [result["verdict"]])
                    if "SCREENSHOTS" in os.environ:
                        browser.screenshot(f"{os.environ['SCREENSHOTS']}/{case}-{width}.png")
                    for count in browser.value(COLOURED_PIXELS):
                        self.assertGreater(count, 20)
                    self.assertNotRegex(each("main")[0], r"\b(NaN|nan|undefined|null|inf)\b")
                    sections = [
                        name for name in each("section", "node.id") if name not in ("findings", "assumptions")
                    ]
                    self.assertEqual(sections, SECTIONS.get(case, sections))

    def test_the_answer_comes_first_and_needs_no_script(self):
        best = show("plan", runs_scripts=False)["layouts"][0]
        self.assertEqual(browser.value("typeof Chart"), "undefined")
        headline = r"^Use {billed_gpus} \S+ GPUs in 1 node, for {cost_per_month:,.0f} a month$".format(**best)
        self.assertRegex(each("main > :first-child h1")[0], headline)
        self.assertIn("TP {tp} x PP {pp} x DP {dp} on {gpus} GPUs".format(**best), each("#answer")[0])
        self.assertEqual(each("#answer #launch"), [best["launch"]])
        for case in ("check", "check-fails", "check-trace", "simulate-hangs", "simulate-misses", "plan-no-request"):
            error = next(f for f in show(case, runs_scripts=False)["findings"] if f["severity"] == "error")
            for text in (*error["message"].splitlines(), error["fix"]):
                self.assertIn(text.strip(), each("#answer")[0])

    def test_no_finding_or_assumption_is_lost(self):
        for case in ("check", "simulate", "odd-check", "validate"):
            result = show(case)
            self.assertEqual(each(".finding .tag"), ["{severity}: {id}".format(**f) for f in result["findings"]])
            self.assertEqual(each("#assumptions li"), result.get("assumptions", []))

    def test_hostile_names_stay_text(self):
        places = {
            "odd-plan": [".facts dd", "#topology figcaption", "#assumptions"],
            "odd-simulate": [".facts dd", "#topology figcaption"],
            "odd-check": [".facts dd", "#topology figcaption"],
            "odd-trace": [".wait", ".finding"],
            "validate": ["#figures td"],
        }
        for case, selectors in places.items():
            show(case)
            self.assertEqual((each("img"), browser.seen("Page.javascriptDialogOpening")), ([], []))
            for selector in selectors:
                self.assertIn(HOSTILE, each(selector)[0], (case, selector))
        self.assertIn(HOSTILE, datasets("agreement")[0][0]["data"][0]["note"])
        result = show("odd-plan")
        self.assertEqual(each("#launch"), [result["layouts"][0]["launch"]])
        self.assertEqual(each("#topology .gpu", "node.title")[0], f"gpu{HOSTILE}")
        self.assertIn(HOSTILE.replace("{{verdict}}", ""), each("#findings")[0])


class Figures(PageTest):
    def test_a_plan_shows_the_figures_of_its_json(self):
        result = show("plan")
        layouts = sorted([*result["layouts"], result["disaggregated"]], key=lambda layout: layout["rank"])
        usable = [layout for layout in layouts if layout["verdict"] == "ok"]
        keys = ["max_request_rate", "output_throughput", "p99_ttft_ms", "p99_tpot_ms", "cost_per_million_tokens"]
        self.assert_shows(each(".figures b"), [usable[0][key] for key in keys])
        for row, layout in zip(table("layouts"), usable[:12], strict=True):
            pools = [layout["prefill"], layout["decode"]] if "prefill" in layout else [layout]
            self.assertEqual(row[1:4], ["/".join(str(pool[key]) for pool in pools) for key in ("tp", "pp", "dp")])
            for cell, key in zip(row[5:7], ("max_num_batched_tokens", "max_num_seqs"), strict=True):
                for text, pool in zip(cell.split("/"), pools, strict=True):
                    self.assertIn(text, ("-", str(pool[key])))
            self.assert_shows([row[4], *row[7:]], [layout[key] for key in ("gpus", *keys)])
        reasons = {layout["findings"][0]["message"] for layout in layouts if layout["verdict"] != "ok"}
        self.assertLessEqual({row[-1] for row in table("rejected")}, reasons)
        self.assertEqual(sum(int(row[0]) for row in table("rejected")), len(layouts) - len(usable))
        for chart, key in zip(datasets("throughput"), ("p99_ttft_ms", "p99_tpot_ms"), strict=True):
            dots = [(dataset["data"][0]["x"], dataset["data"][0]["y"]) for dataset in chart[4:]]
            self.assertEqual(dots, [(layout["max_request_rate"], layout[key]) for layout in usable[:4]])

    def test_a_plan_with_no_winner_says_why_and_how_to_mend_it(self):
        for case, reason in (("plan-too-slow", "misses-tpot"), ("plan-too-large", "out-of-memory")):
            findings = [finding for layout in show(case)["layouts"] for finding in layout["findings"]]
            self.assertEqual(each("#answer .tag")[0], f"error: {reason}")
            self.assertTrue(any(f["fix"] in each("#answer")[0] for f in findings if f["id"] == reason))
            self.assertEqual(each("#launch"), [])

    def test_a_simulation_shows_the_figures_of_its_json(self):
        result = show("simulate")
        keys = ["request_throughput", "output_throughput", "p90_ttft_ms", "p90_tpot_ms", "p90_e2el_ms"]
        self.assert_shows(each(".figures b"), [result[key] for key in keys])
        for row in table("throughput"):
            self.assert_shows(
                row[1:], [result[f"{at}_{row[0].lower()}_ms"] for at in ("mean", "median", "p90", "p99")]
            )
        self.assertEqual(
            [dataset["data"] for dataset in datasets("time")[0]],
            [[100 * share] for share in result["time_breakdown"].values()],
        )
        self.assertEqual(
            [dataset["data"] for dataset in datasets("memory")[0]],
            [[stage[key] / 2**30 for stage in result["memory"]] for key in result["memory"][0]],
        )

    def test_each_point_of_a_sweep_is_what_simulate_gives_at_that_rate(self):
        show("simulate")
        points = datasets("throughput")[0][0]["data"]
        self.assertGreater(len(points), 5)
        for point in points:
            rate = point["note"].split()[1]
            result = json.loads(rankcast(f"{CASES['simulate']} --request-rate {rate} --json").stdout)
            self.assertEqual((point["x"], point["y"]), (result["output_throughput"], result["p90_ttft_ms"]))

    def test_a_target_is_drawn_at_its_height_and_a_miss_is_marked(self):
        show("simulate-misses")
        orange_share = """(() => {
            const {scales, chartArea} = Chart.getChart(node);
            const y = Math.round(scales.y.getPixelForValue(100));
            const pixels = node.getContext("2d").getImageData(chartArea.left, y - 1, chartArea.width, 2).data;
            const isOrange = (red, at) => at % 4 == 0 && red > 180 && pixels[at + 2] < 40 && pixels[at + 3] > 100;
            return pixels.filter(isOrange).length / chartArea.width;
        })()"""
        self.assertGreater(each("#throughput figure:first-child canvas", orange_share)[0], 0.4)
        self.assertEqual(each(".missed small"), ["over the 100 ms target"])

    def test_the_topology_has_each_rank_in_its_place_and_only_used_links_busy(self):
        show("simulate")
        rows = {row[0]: row[1:] for row in each(".node tr", "[...node.cells].map((cell) => cell.innerText)")}
        self.assertEqual(rows["rank"], list("01234567"))
        self.assertEqual((rows["stage"], rows["replica"]), (list("0101"), list("0011")))
        self.assertEqual(rows["socket"], ["idle", "idle"])
        self.assertEqual([text[-1] for text in rows["PCIe slot"] + rows["PCIe switch"]], ["%"] * 12)
        show("check")
        self.assertEqual(each(".node .culprit"), list("1234567"))

    def test_the_timeline_has_a_lane_for_each_stage_whose_bars_do_not_overlap(self):
        for case, stages in (("simulate", 2), ("simulate-1024", 16)):
            show(case)
            bars = [bar for dataset in datasets("timeline")[0] for bar in dataset["data"]]
            for stage in range(stages):
                edges = [
                    edge
                    for span in sorted(bar["x"] for bar in bars if bar["y"] == f"stage {stage}")
                    for edge in span
                ]
                self.assertGreater(len(edges), 4)
                self.assertEqual(edges, sorted(edges))

    def test_the_wait_for_graph_has_the_boxes_and_arrows_of_the_json(self):
        for case in ("check", "check-trace"):
            waits = show(case)["explanation"]["waits"]
            for text, wait in zip(each(".wait p"), waits, strict=True):
                self.assertIn(wait["state"], text)
            arrows = sum(bool(set(one["waits_for"]) & set(other["ranks"])) for one in waits for other in waits)
            lengths = each(".wait-graph g path", "node.getTotalLength()")
            self.assertEqual(len(lengths), arrows)
            self.assertGreater(min(lengths), 20)
        self.assertEqual(len(each(".wait.culprit")), 2)

    def test_a_validation_draws_each_answered_row_and_lists_the_worst_first(self):
        result = show("validate-many")
        drawn = [
            (point["x"], point["y"])
            for chart in datasets("agreement")
            for dataset in chart
            if dataset.get("label")
            for point in dataset["data"]
        ]
        self.assertCountEqual(
            drawn, [(row["measured"], row["predicted"]) for row in result["rows"] if row["predicted"]]
        )
        self.assertEqual(each(".figures b")[0], f"{result['median_error']:.1%}")
        worst = sorted(result["rows"], key=lambda row: -abs(row["error"]))
        self.assertEqual([row[0] for row in table("figures")], [row["name"] for row in worst[:100]])
        self.assertIn("10 more rows", each("#figures .note")[0])


class PlantedFaults(PageTest):
    """The checks above can fail, and the page's policy does stop a request."""

    def setUp(self):
        self.paths = paths = []

        class Recorder(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                paths.append(self.path)
                self.send_response_only(204)
                self.end_headers()

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"

    def show_with(self, markup, keeps_policy=True):
        text = written("simulate").page.read_text().replace("</body>", f"{markup}</body>")
        page = folder() / "planted.html"
        page.write_text(text if keeps_policy else text.replace("Content-Security-Policy", "None"))
        page.chmod(0o644)
        browser.open(page, width=NARROW)

    def test_errors_are_seen(self):
        self.show_with("<script>console.error('planted message')</script><script>plantedCall()</script>")
        self.assertRegex(" ".join(sorted(browser.complaints())), "plantedCall(.|\n)*planted message")

    def test_a_request_is_seen(self):
        self.show_with(f"<img src='{self.url}/planted'>", keeps_policy=False)
        self.assertEqual((browser.requests(), self.paths), ([f"{self.url}/planted"], ["/planted"]))

    def test_the_policy_stops_every_kind_of_request(self):
        self.show_with(
            f"<img src='{self.url}/a'><script src='{self.url}/b'></script><iframe src='{self.url}/c'></iframe>"
            f"<link rel=stylesheet href='{self.url}/d'>"
        )
        self.assertEqual(
            browser.value(f"fetch('{self.url}/e', {{mode: 'no-cors'}}).catch(() => 'refused')"), "refused"
        )
        self.assertEqual(self.paths, [])
        self.assertIn("Content Security Policy", " ".join(browser.complaints()))

    def test_overflow_and_empty_charts_are_seen(self):
        self.show_with("<div style='width: 500px'>wide</div>")
        self.assertGreater(overflow_px(), 100)
        each("canvas", "{ const chart = Chart.getChart(node); chart.data.datasets = []; chart.update(); }")
        self.assertEqual(set(browser.value(COLOURED_PIXELS)), {0})


if __name__ == "__main__":
    if CHROMIUM is None:
        print("Skipped: install the packages in scripts/browser-packages.txt")
        sys.exit(77)
    unittest.main()
