"""What interfaces.py times. Its `Names` explains the names in the rows."""

# Commands and calls that have no row of their own, and what stands for them.
COMMANDS_ELSEWHERE = {
    "audit": "the call",
    "demo": "nothing: it makes a library of its own",
    "fetch": "`ingest`, after downloads at the pace that Xeno-canto allows",
    "index build": "jobs.py",
    "prune": "scale.py",
    "relocate": "the call",
    "serve": "the endpoints",
}
CALLS_ELSEWHERE = {
    **dict.fromkeys(["backup", "check", "drop_index", "restore", "stop"], "the command"),
    **dict.fromkeys(["staying_connected", "suspects"], "the endpoints"),
    "build_index": COMMANDS_ELSEWHERE["index build"],
    "fetch": COMMANDS_ELSEWHERE["fetch"],
    "prune": COMMANDS_ELSEWHERE["prune"],
}

COMMANDS = """
status
list --species "{blackbird}"
list --format csv
identify {query} --lat 18.15 --lon -66.99
similar {query}
evaluate {table}
ingest {unseen} --species "{blackbird}"
relabel 1 --species "{blackbird}"
remove 2
remove 2 --undo
detect {unseen}
detections --limit 50
detections --site "Site 3" --format csv
runs
review confirm {fresh}
review reject {fresh}
review relabel {fresh} --species "{blackbird}"
review teach {fresh}
review undo {latest}
review list --limit 50
species list
species alias "{blackbird}" Blackie
species mark "{blackbird}" --bird
species rename "Acanthis flammea" "Carduelis flammea"
species merge "Carduelis flammea" --into "{blackbird}"
species import {taxonomy}
index list
sql "SELECT * FROM recordings_view WHERE recording_id = 1"
db url
db reader first
db upgrade
check
db backup {folder}/backup.zip
"""

CALLS = """
url()
revision()
totals()
status()
indexes()
recording(1)
recordings(blackbird)
recordings()
recordings_page(offset=300)
species()
species(blackbird)
find_species("turd")
species_details(blackbird)
coverage_gaps()
lifeclef_classes()
warm_up()
identify(query, context=context)
identify_many([query], context=context)
similar(query)
detect(query)
detect_many(unseen)
evaluate(table)
preview(table)
ingest(unseen, species=blackbird)
relabel(3, species=blackbird)
remove(4)
relocate(query.parent)
sites()
runs()
detection(event.id)
detections(limit=50)
detections(limit=50, offset=400)
detections(limit=50, order="confidence")
detections(limit=50, species=blackbird)
detections(limit=50, review="confirmed")
detections(limit=50, since=day)
detections(file=event.file)
count_detections()
count_detections(species=blackbird)
clip(event)
spectrogram(event)
save_clips([event], folder)
plot_identification(answer, folder)
plot_detections(event.file, [event], folder)
review(fresh, "confirm")
teach(fresh)
undo(latest)
add_reference(unseen, species=blackbird)
review_reference(5, "confirm")
decisions(limit=50)
decision(1)
count_decisions()
alias_species(blackbird, "Merle")
mark_species(blackbird, non_bird=False)
rename_species("Corvus corax", "Corvus maximus")
merge_species("Corvus maximus", into=blackbird)
import_taxonomy(taxonomy)
sql("SELECT 1")
create_reader("second")
upgrade()
audit()
evaluate()
"""

# A third word is the verdict or the file to post.
ENDPOINTS = """
GET /health
GET /library
GET /species
GET /species/details?name={blackbird}
GET /gaps
GET /sites
GET /recordings
GET /recordings/1
GET /recordings/1/clip
GET /recordings/1/spectrogram
GET /detections
GET /detections?order=confidence&review=unreviewed
GET /detections?species={blackbird}
GET /detections/{event.id}
GET /detections/{event.id}/clip
GET /detections/{event.id}/spectrogram
POST /identify query
POST /detect query
POST /uploads query
GET /uploads/{upload}/clip
GET /uploads/{upload}/spectrogram
DELETE /uploads/{upload}
POST /recordings unseen
POST /recordings/6/review confirm
POST /detections/{fresh}/review confirm
POST /detections/{fresh}/teach
POST /decisions/{latest}/undo
GET /decisions
GET /suspects?wait=false
"""

LAST_COMMANDS = """
db restore {folder}/backup.zip --replace
index drop texture --force
db stop
"""
