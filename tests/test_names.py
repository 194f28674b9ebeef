import pytest
from conftest import best, run_here, sql

from birddb import InputError
from birddb.db.database import Database
from birddb.names import binomial
from birddb.workflows.lookup import name_meant, species_meant
from birddb.workflows.naming import Names

pytestmark = pytest.mark.usefixtures("quick_fits")

HEADER = "TAXON_ORDER,CATEGORY,SPECIES_CODE,PRIMARY_COM_NAME,SCI_NAME,ORDER1,FAMILY,REPORT_AS\n"
TAXA = """\
1,species,eurjac,Eurasian Jackdaw,Corvus monedula,Passeriformes,Corvidae (Crows),
2,species,whiwag,White Wagtail,Motacilla alba,Passeriformes,Motacillidae,
3,issf,whiwag3,White Wagtail (British),Motacilla alba yarrellii,Passeriformes,Motacillidae,whiwag
4,species,comred,Common Redpoll,Acanthis flammea,Passeriformes,Fringillidae,
5,species,lesred1,Lesser Redpoll,Acanthis cabaret,Passeriformes,Fringillidae,
"""


@pytest.fixture
def taxonomy(tmp_path):
    def write(taxa=TAXA):
        (tmp_path / "taxonomy.csv").write_text(HEADER + taxa)
        return tmp_path / "taxonomy.csv"

    return write


def labels(library):
    return [recording.scientific_name for recording in library.recordings()]


@pytest.mark.parametrize(
    ("name", "species"),
    [
        ("Motacilla alba yarrellii", "Motacilla alba"),
        ("turdus_merula_merula", "turdus merula"),
        ("Pica pica ssp. melanotos", "Pica pica"),
        ("Parus major newtoni", "Parus major"),
        *((name, name) for name in ("Great spotted woodpecker", "Turdus merula alarm")),
        *((name, name) for name in ("Western olive warbler", "Rain on roof", "Pica pica")),
    ],
)
def test_only_a_subspecies_is_folded(name, species):
    assert binomial(name) == species


def test_one_name_is_looked_up_as_among_all_of_them(stocked):
    first, second, third = (one.scientific_name for one in stocked.species()[:3])
    stocked.rename_species(first, "Nova avis", common_name="New Bird")
    stocked.alias_species(second, "Twin")
    sql(stocked, "INSERT INTO birddb.species (scientific_name, name_key) VALUES ('Twin', 'twin')")
    with Database(stocked.url()).snapshot() as connection:
        names = Names(connection)
        for name in (first, "NOVA_avis", "new bird", "twin", third, f"{third} minor"):
            assert name_meant(connection, name) == names.meant_by(name)
            assert species_meant(connection, name) == names.species(name)
        assert [name_meant(connection, name) for name in ("No such", "a\0")] == ["No such", "a\0"]


def test_every_kind_of_name_leads_to_one_species(library, song, taxonomy):
    assert "imported 4 species" in library.ingest(taxonomy()).notes[0]
    names = ["MOTACILLA ALBA", "white wagtail", "WHIWAG", "whiwag3", "Motacilla alba dukhunensis"]
    for number, name in enumerate([*names, "Water pump"]):
        library.ingest(song(f"{number}.wav"), species=name)
    assert labels(library) == ["Motacilla alba"] * 5 + ["Water pump"]
    (wagtail,) = library.species("Motacilla alba yarrellii")
    assert (wagtail.common_name, wagtail.code, wagtail.recordings) == ("White Wagtail", "whiwag", 5)
    assert len(library.species()) == 2
    assert len(library.species(everything=True)) == 5


def test_an_import_gathers_earlier_labels_and_a_new_edition_renames_them(library, song, taxonomy):
    library.ingest(song("0.wav"), species="eurjac")
    library.ingest(song("1.wav"), species="Corvus monedula", common_name="Dohle")
    library.ingest(song("2.wav", 1), species="White Wagtail")
    library.ingest(song("3.wav", 2), species="Frog")
    built = sql(library, "SELECT id, generation FROM birddb.indexes")
    report = library.import_taxonomy(taxonomy())
    assert report.changes == [
        "eurjac is now Corvus monedula.",
        "White Wagtail is now Motacilla alba.",
    ]
    assert report.unmatched == ["Frog"]
    assert library.import_taxonomy(taxonomy()).changes == []

    library.import_taxonomy(taxonomy(TAXA.replace("Corvus", "Coloeus")))
    assert labels(library) == ["Coloeus monedula"] * 2 + ["Motacilla alba", "Frog"]
    assert library.species("Corvus monedula")[0].common_name == "Dohle"
    assert library.species("Eurasian Jackdaw")[0].recordings == 2
    assert best(library, song("query.wav")) == "Coloeus monedula"
    assert sql(library, "SELECT id, generation FROM birddb.indexes") == built
    assert sql(library, "SELECT given_as FROM birddb.labels WHERE recording_id = 1") == [
        ("eurjac",)
    ]


def test_a_split_makes_a_new_species_and_leaves_the_old_one_its_name(library, song, taxonomy):
    library.import_taxonomy(taxonomy())
    library.ingest(song("0.wav"), species="Motacilla alba")
    split = TAXA.replace("issf", "species").replace("alba yarrellii", "yarrellii")
    library.import_taxonomy(taxonomy(split.replace(",whiwag\n", ",\n")))
    library.ingest(song("1.wav"), species="whiwag3")
    assert labels(library) == ["Motacilla alba", "Motacilla yarrellii"]


def test_a_persons_renames_and_merges_outlast_tables_and_taxonomies(
    library, song, taxonomy, tmp_path
):
    for number in range(3):
        song(f"{number}.wav", number)
    table = tmp_path / "t.csv"
    table.write_text(
        "file,scientific_name,also\n0.wav,Acanthis cabaret,Acanthis flammea\n"
        "1.wav,Acanthis flammea,\n2.wav,Corvus monedula,Acanthis cabaret\n"
    )
    library.ingest(taxonomy(), table)
    db = "--db", library.url()
    assert run_here("species", "merge", "lesred1", "--into", "Common Redpoll", *db).returncode == 0
    assert run_here("species", "rename", "eurjac", "Coloeus monedula", *db).returncode == 0
    report = library.ingest(taxonomy(), table)
    assert (report.unchanged, report.relabelled, report.failures) == (3, [], [])
    assert labels(library) == ["Acanthis flammea"] * 2 + ["Coloeus monedula"]
    assert [r.background_species for r in library.recordings()] == [(), (), ("Acanthis flammea",)]
    assert library.species("Lesser Redpoll")[0].common_name == "Common Redpoll"
    assert len(library.species(everything=True)) == 3

    library.alias_species("comred", "Acanthis cabaret", undo=True)
    library.relabel(1, species="Acanthis cabaret")
    assert labels(library)[0] == "Acanthis cabaret"


def test_a_name_that_is_taken_or_unknown_is_refused(stocked):
    with pytest.raises(InputError, match="birddb species merge"):
        stocked.rename_species("Rising Whistler", "synthetica cadens")
    with pytest.raises(InputError, match="birddb species merge"):
        stocked.alias_species("Rising Whistler", "Synthetica cadens")
    with pytest.raises(InputError, match="means Synthetica cadens already"):
        stocked.alias_species("Rising Whistler", "falling whistler")
    stocked.mark_species("Low Hooter", non_bird=True)
    with pytest.raises(InputError, match="is a non-bird label"):
        stocked.merge_species("Low Hooter", into="Rising Whistler")
    with pytest.raises(InputError, match="no species 'Dodo'"):
        stocked.merge_species("Rising Whistler", "Dodo", into="Falling Whistler")
    assert len(stocked.species()) == 7


def test_the_real_taxonomy_resolves_birdclefs_codes(library, shared):
    folder = shared / "inputs/birdclef"
    sources = folder / "train_metadata.csv", folder / "eBird_Taxonomy_v2021.csv"
    assert library.ingest(*sources, keep_missing=True).failures == []
    assert len(library.species(everything=True)) == 10_824
    assert library.species("Dark-eyed Junco (Oregon)")[0].scientific_name == "Junco hyemalis"
    heard = {n for r in library.recordings(without_audio=True) for n in r.background_species}
    assert heard
    assert all(" " in name for name in heard)


def test_an_old_genus_finds_its_species_and_slips_are_reported(library, taxonomy, tmp_path):
    (tmp_path / "t.csv").write_text(
        "file,species,common name\na.wav,Carduelis flammeus,Common Redpoll\n"
        "b.wav,Motacilla alba,Eurasian Jackdaw\nc.wav,Motacila alba,\n"
    )
    notes = library.ingest(taxonomy(), tmp_path / "t.csv", keep_missing=True).notes
    assert [(s.scientific_name, s.common_name) for s in library.species()] == [
        ("Acanthis flammea", "Common Redpoll"),
        ("Motacila alba", None),
        ("Motacilla alba", "White Wagtail"),
    ]
    assert "but means Corvus monedula" in notes[-2]
    assert notes[-1] == "New labels that are not in the taxonomy: Motacila alba."


def test_an_undone_merge_gives_back_every_name(library, song, taxonomy):
    library.ingest(song("a.wav"), species="lesred1")
    library.import_taxonomy(taxonomy())
    assert sql(library, "SELECT given_as FROM labels_view") == [("lesred1",)]
    library.merge_species("Lesser Redpoll", into="Common Redpoll")
    library.alias_species("Common Redpoll", "Acanthis cabaret", undo=True)
    library.import_taxonomy(taxonomy())
    for name in ("Lesser Redpoll", "lesred1"):
        assert library.species(name)[0].scientific_name == "Acanthis cabaret"
