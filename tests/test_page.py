import contextlib
import functools
import http.server
import re
import shutil
import threading

import pytest
import soundfile
from conftest import KNOWN, sql
from playwright.sync_api import expect, sync_playwright
from serving import TOKEN, field_recording, serving

import birddb
from birddb.synthesis.songs import VOICES

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
MARKUP = '<img src=x onerror="document.title=1">'

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def visit(browser):
    """Serve a library and open its page, which must raise nothing and ask no other host."""
    faults = []

    def open_page(library, route="", device=None, **settings):
        url = stack.enter_context(serving(birddb.Library(library.url()), **settings)).url
        context = stack.enter_context(browser.new_context(base_url=url, **device or {}))
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.on("request", lambda r: f"{url}/" in r.url or faults.append(r.url))
        page.goto(f"/#{route}")
        return page

    with contextlib.ExitStack() as stack:
        yield open_page
    assert faults == []


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name).first.click()


def assert_drawn_and_plays(figure):
    figure.scroll_into_view_if_needed()
    expect(figure.locator("img")).to_have_js_property("complete", True)
    assert figure.locator("img").evaluate("image => image.naturalWidth") > 100
    # The clips are short, so a busy machine could miss the playhead by looking for it.
    figure.evaluate("""figure => new MutationObserver(([{ target }]) => {
        if (parseFloat(target.style.left) > 0) figure.dataset.moved = "yes";
    }).observe(figure.querySelector(".playhead"), { attributeFilter: ["style"] })""")
    click(figure, "Play")
    expect(figure).to_have_attribute("data-moved", "yes")


def test_identifying_shows_and_plays_the_evidence_and_what_the_place_changed(
    visit, stocked, collection
):
    audio = collection / "queries" / "ascendens-1.flac"
    page = visit(stocked)
    page.get_by_label("Drop or choose").set_input_files(audio)
    expect(page.locator(".verdict")).to_contain_text(
        re.compile("Match Rising Whistler.*sound alone")
    )
    evidence = stocked.identify(audio).candidates[0].evidence
    expect(page.locator(".whole .mark")).to_have_count(len(evidence))
    left = page.locator(".whole .mark").first.evaluate("mark => parseFloat(mark.style.left)")
    assert left == pytest.approx(100 * evidence[0].query_start_s / 6, abs=0.01)
    query, reference = (page.locator(".candidate .sonogram").nth(at) for at in range(2))
    expect(reference).to_contain_text(evidence[0].recordist)
    assert query.bounding_box()["y"] == reference.bounding_box()["y"]
    assert_drawn_and_plays(query)
    assert_drawn_and_plays(reference)

    expect(page.locator("summary .chip")).to_have_count(0)
    page.get_by_label("Latitude").fill("-3")
    expect(page.locator("summary .chip")).to_have_text("filled in")
    click(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text("both latitude and longitude")
    page.get_by_label("Longitude").fill("37")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("3°S 37°E")
    placed = stocked.identify(audio, context=birddb.Context(latitude=-3, longitude=37)).candidates
    assert [one.audio_rank for one in placed] != [1, 2, 3, 4, 5]
    for rank, (card, one) in enumerate(
        zip(page.locator(".candidate").all(), placed, strict=True), 1
    ):
        text = card.locator("header").inner_text()
        assert one.common_name in text
        assert ("on sound alone" in text) == (one.audio_rank != rank)
        shown_km = int(re.search(r"([\d,]+) km", text)[1].replace(",", ""))
        assert shown_km == pytest.approx(one.distance_km, abs=1)


def test_a_dropped_file_is_taught_under_a_name_that_stays_text(visit, stocked, song):
    page = visit(stocked)
    expect(page.get_by_text("Which bird is that?")).to_be_visible()
    page.evaluate(
        """([bytes, name]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(bytes, b => b.charCodeAt())], name));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        [song("a.flac", -1, 5).read_bytes().decode("latin-1"), "<b>x.flac"],
    )
    expect(page.locator(".whole figcaption")).to_contain_text("<b>x.flac")
    click(page, "Add as a reference")
    page.get_by_role("combobox").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".candidate h3").first).to_have_text(MARKUP)
    expect(page.locator("#overview")).to_have_text("43 recordings of 8 species")
    click(page, MARKUP, "link")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert_drawn_and_plays(page.locator(".recordings .sonogram"))
    assert page.locator("img[onerror]").count() == 0

    page.go_back()
    expect(page.locator(".candidate h3").first).to_have_text(MARKUP)
    page.goto("/#/review/history")
    click(page.get_by_role("table"), "Undo")
    expect(page.get_by_role("cell", name="Undone")).to_be_visible()
    assert stocked.totals().recordings == 42


def test_detecting_in_an_upload_and_adding_an_event(visit, stocked, tmp_path):
    marsh = field_recording(tmp_path)
    events = stocked.detect(marsh)
    page = visit(stocked)
    page.get_by_text("Who sings when?").click()
    page.get_by_label("Drop or choose").set_input_files(marsh)
    expect(page.locator(".event summary b").first).to_have_text(events[0].common_name)
    assert page.locator(".event").count() == page.locator(".whole .mark").count() == len(events)
    page.locator(".event summary").first.click()
    click(page, "Add these seconds")
    expect(page.locator(".toast")).to_contain_text(f"{marsh.name} is now a reference")
    (added,) = stocked.decisions()
    assert (added.start_s, added.end_s) == (events[0].start, events[0].end)


def test_reviewing_by_keyboard(visit, stocked, tmp_path):
    list(stocked.detect_many(field_recording(tmp_path, voices=(0, 2, 4, 5, 6))))
    ids = [one.id for one in stocked.detections()]
    page = visit(stocked, "/review?order=time")
    page.get_by_label("Your name").fill("Cx")
    page.get_by_role("heading", name="Review").click()
    expect(page.locator(".row")).to_have_count(len(ids))
    for key in "cxl":  # With no wait between them.
        page.keyboard.press(key)
    page.get_by_role("dialog").get_by_role("combobox").press_sequentially("falling")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("t")
    chips = ["Confirmed", "Rejected", f"Now {KNOWN[1].scientific_name}", "Taught"]
    expect(page.locator(".row .chip")).to_have_text(chips)
    reviews = [stocked.detection(id).review for id in ids[:5]]
    assert reviews == ["confirmed", "rejected", "relabelled", "confirmed", None]
    assert {decision.made_by for decision in stocked.decisions()} == {"Cx"}
    assert stocked.totals().recordings == 43

    for key in "uuk":
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(rf"id={ids[1]}$"))
    assert [stocked.detection(id).review for id in ids[2:4]] == [None, None]
    page.reload()
    expect(page.locator(".row[aria-current]")).to_contain_text("Rejected")
    expect(page.locator(".tall img")).to_be_visible()
    with page.expect_response(re.compile(f"detections/{ids[1]}/clip")):
        page.keyboard.press("Space")
    page.get_by_label("Show").select_option("confirmed")
    expect(page.locator(".row .chip")).to_have_text(["Confirmed"])
    expect(page.locator(".waiting-list")).to_contain_text("1 in this list")
    page.goto("/#/review?id=9999")
    expect(page.locator(".toast.failed")).to_contain_text("9999")


def test_a_long_queue_is_gone_through_with_nothing_skipped(visit, stocked, tmp_path):
    list(stocked.detect_many(field_recording(tmp_path, voices=[0])))
    sql(
        stocked,
        "WITH old AS (DELETE FROM birddb.detections RETURNING *)"
        " INSERT INTO birddb.detections (analysis_id, species_id, start_s, end_s, confidence,"
        " evidence) SELECT analysis_id, species_id, n * 0.2, n * 0.2 + 0.1, 0.9, '[]'"
        " FROM (SELECT * FROM old LIMIT 1) one, generate_series(0, 54) n",
    )
    page = visit(stocked, "/review?order=time")
    expect(page.locator(".row")).to_have_count(50)
    for key in "ccc":
        page.keyboard.press(key)
    click(page, "Load more")
    expect(page.locator(".row")).to_have_count(55)
    expect(page.get_by_text("3 of 55 decided")).to_be_visible()


def test_a_suspect_is_relabelled(visit, stocked):
    wrong = stocked.recordings(KNOWN[4].scientific_name)[0]
    stocked.relabel(wrong.id, species=KNOWN[0].scientific_name)
    page = visit(stocked, "/review/references")
    expect(page.locator(".detail")).to_contain_text(f"Sounds like {wrong.scientific_name}")
    click(page, "Relabel")
    page.get_by_role("combobox").fill("hooter")
    click(page, "Low Hooter", "option")
    expect(page.locator(".row .chip")).to_have_text(f"Now {wrong.scientific_name}")
    assert stocked.recording(wrong.id).scientific_name == wrong.scientific_name
    page.reload()
    expect(page.get_by_text("No suspects")).to_be_visible()


def test_one_of_two_duplicates_stays(visit, stocked, song, tmp_path):
    original = song("original.wav", -1)
    samples, rate = soundfile.read(original)
    soundfile.write(tmp_path / "copy.wav", samples / 2, rate)
    for audio in (original, tmp_path / "copy.wav"):
        stocked.add_reference(audio, species=VOICES[-1].scientific_name)
    page = visit(stocked, "/review/references")
    expect(page.locator(".row", has_text="repeats another")).to_have_count(2)
    for key in "xx":
        page.keyboard.press(key)
    expect(page.locator(".toast.failed")).to_contain_text("no duplicate now")
    assert stocked.totals().recordings == 43
    for key in "ujx":
        page.keyboard.press(key)
    expect(page.locator(".row").nth(1)).to_contain_text("Removed")
    assert stocked.totals().recordings == 43


def test_on_a_phone_behind_a_token_and_read_only(visit, stocked, song, tmp_path):
    list(stocked.detect_many(field_recording(tmp_path)))
    page = visit(stocked, "/library", PHONE | {"color_scheme": "dark"}, token=TOKEN, read_only=True)
    urls = []
    page.on("request", lambda request: urls.append(request.url))

    def assert_fits():
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    for typed in ("wrong", TOKEN):
        page.get_by_label("Token").fill(typed)
        click(page, "Open the library")
        expect(
            page.get_by_text("Read-only" if typed == TOKEN else "not this service")
        ).to_be_visible()
    page.get_by_role("searchbox").fill("whistler")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(2)
    click(page, VOICES[1].common_name, "link")
    expect(page.locator(".places circle")).to_have_count(6)
    assert_drawn_and_plays(page.locator(".recordings .sonogram").first)
    assert_fits()
    page.goto("/#/library/gaps")
    expect(page.locator("tbody tr").first).to_contain_text("songs and calls")
    assert_fits()

    click(page, "Review", "link")
    expect(page.locator(".toolbar")).to_contain_text("read-only")
    page.keyboard.press("c")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    assert_fits()
    click(page, "Identify", "link")
    page.get_by_label("Drop or choose").set_input_files(song("a" * 150 + ".wav"))
    expect(page.locator(".candidate .sonogram").first).to_be_visible()
    expect(page.get_by_role("button", name="Add as")).to_have_count(0)
    assert_fits()
    assert not any(TOKEN in url for url in urls)
    assert page.context.cookies() == stocked.decisions() == []


def test_empty_and_failed_states_say_what_to_do(visit, server, library, tmp_path):
    page = visit(library, most_upload_mb=1)
    for route, text in {
        "/review": "No detections yet",
        "/review/references": "No suspects",
        "/review/history": "No decisions yet",
        "/library/species?name=Nemo": "no species 'Nemo'",
        "/nowhere": "no such page",
        "/identify": "The library is empty",
    }.items():
        page.goto(f"/#{route}")
        expect(page.get_by_role("main")).to_contain_text(text)
        expect(page.get_by_role("main")).not_to_contain_text("`")
    for size, text in {10: "cannot be decoded", 1_000_001: "limit of 1 MB"}.items():
        (tmp_path / "bad.wav").write_bytes(b"x" * size)
        page.get_by_label("Drop or choose").set_input_files(tmp_path / "bad.wav")
        expect(page.get_by_role("alert")).to_contain_text(text)

    ((name,),), admin = sql(library, "SELECT current_database()"), server.url("postgres")
    sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    sql(
        admin,
        "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s",
        name,
    )
    click(page, "Library", "link")
    expect(page.get_by_role("alert")).to_contain_text("The database is away")
    sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    click(page, "Try again")
    expect(page.get_by_role("main")).to_contain_text("The library is empty")


def test_a_page_from_another_origin_gets_nothing(browser, stocked, song, tmp_path):
    song("lure.wav", -1)
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        serving(stocked) as client,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as other,
        browser.new_page() as page,
    ):
        threading.Thread(target=other.serve_forever, args=[0.05], daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        outcomes = page.evaluate(
            """async (api) => {
                const body = new FormData();
                body.append("species", "Planted");
                body.append("file", await (await fetch("lure.wav")).blob(), "lure.wav");
                const image = new Image();
                image.src = `${api}/recordings/1/spectrogram`;
                const tries = [
                    fetch(`${api}/recordings`),
                    fetch(`${api}/recordings`, { method: "POST", body }),
                    image.decode(),
                ];
                return (await Promise.allSettled(tries)).map(({ status }) => status);
            }""",
            f"{client.url}/api",
        )
        other.shutdown()
    assert outcomes == ["rejected"] * 3
    assert stocked.totals().recordings == 42
