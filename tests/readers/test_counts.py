"""Count tables as each tool saves them."""

import datetime
import json
from pathlib import Path

import numpy as np
import pytest

from taxodyn import InputError, read_study
from tests.readers import writers
from tests.readers.writers import COUNTS, SAMPLES, frame_of

R_FILES = Path(__file__).parent / "r_files"
SMALL = {"s1": {"a": 1, "b": 3000}, "s2": {"a": 2, "b": 0}}
LINEAGES = [["k__B", "p__F", "g__Blautia"], ["k__B", "p__F", "g__"], ["k__B", "p__G", "g__Bacteroides"]]


@pytest.mark.parametrize(
    "table",
    [
        "\ufefftaxon,s1,s2\r\na,1,2\r\nb,3000,0",
        "taxon\ts1\ts2\ra\t1\t2\rb\t3000\t0\r",
        "sep=;\ntaxon;s1;s2\na;1,0;2,0\nb;3000,0;0,0\n",
        "taxon;s1;s2\na;1;2\nb;3.000;0\n",
        'taxon,s1,s2\na,1,2\nb,"3,000",0\n',
        "taxon\ts1\ts2\na\t1\t2\nb\t3 000\t0\n",
        "taxon\ts1\ts2\na\t1.0\t2.0\nb\t3e+03\t0.0\n",
        "Table S2: reads,,\n,,\ntaxon,s1,s2\na,1,2\n,,\nb,3000,0\nSource: run 4,,\n",
        "taxon,s1,s2,,\na, 1, 2,,\nb, 3000, 0,,\n",
        ",taxon,s1,s2\n1,a,1,2\n2,b,3000,0\n",
        "s1\ts2\na\t1\t2\nb\t3000\t0\n",
        "s1,s2,\na,1,2\nb,3000,0\n",
        "taxon,s1,s2\na,1,2\ntaxon,s1,s2\nb,3000,0\n",
        "taxon,s1,s2\n,(reads),(reads)\na,1,2\nb,3000,0\n",
        "taxon,s1,s2,Total\na,1,2,3\nb,3000,0,3000\nTotal,3001,2,3003\n",
        "Representative_Sequence\ttotal\ts1\ts2\na\t3\t1\t2\nb\t3000\t3000\t0\n",
        "taxon,phylum,total,s1,s2\na,F,3,1,2\nb,G,3000,3000,0\n",
        "# QIIME v1.3 OTU table\n#OTU ID\ts1\ts2\tConsensus Lineage\na\t1\t2\tB;F\nb\t3000\t0\tB;G\n",
        ";1;2\n#OTU ID;s1;s2\na;1;2\nb;3000;0\n",
        "ASV,length,s1,s2\na,253,1,2\nb,252,3000,0\n",
        ",OTU_ID,s1,s2\n1,a,1,2\n2,b,3000,0\n",
        "Phylum,Genus,s1,s2\nF,a,1,2\nF,b,3000,0\n",
        "Phylum,Genus,OTU,s1,s2\nF,X,a,1,2\nF,X,b,3000,0\n",
        "taxon,rank,s1,s2\na,phylum,1,2\nb,genus,3000,0\n",
        "taxon,taxid,s1,s2\na,816,1,2\nb,572511,3000,0\n",
        "label\tGroup\tnumOtus\ta\tb\tc\n0.05\ts1\t2\t1\t3000\t\n0.05\ts2\t2\t2\t0\t\n",
    ],
)
def test_ways_of_saving_one_table(read, table):
    assert frame_of(read(table)).to_dict() == SMALL


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("taxon,s1,s2\na,0.25,0.5\nb,0.75,0.5\n", "relative abundances.*Export the raw"),
        ("taxon,s1,s2\na,25.5,50\nb,74.5,50\n", "relative abundances"),
        ("#v3\nclade\tNCBI_tax_id\ts1\nk__B\t2\t100.0\nk__B|p__F\t2|1239\t61.5\n", "relative abundances"),
        ("taxon,s1,s2\na,1,2\nb,300.5,0\n", r'row "b" \(line 3\), column "s1": 300.5 is not a whole'),
        ("taxon,s1,s2\na,1,-2\nb,3,0\n", '"s2": -2 is negative'),
        ("taxon,s1,s2\na,1,\nb,3,4\n", '"s2": the count is missing'),
        ("taxon,s1,s2\na,1,2\nb,NA,4\n", '"s1": the count is missing'),
        ("taxon,s1,s2\na,1,2\nb,<5,4\n", 'line 3, column "s1": "<5" is not a count'),
        ("taxon,s1,s2\na,1,2\nb,1e30,4\n", "too large"),
        ("taxon\ts1\ts2\na\t1\t2\nb\t3.000\t0\n", "decimals or a thousands separator"),
        ("taxon,s1,s2\na,1,2\nb,3\nc,1,1\n", "line 3: the row has 2 cells, not 3"),
        ("taxon,s1,s2\na,1,2\nb,3,4\na,1,1\n", 'taxon "a" is repeated, in lines 2 and 4'),
        ("taxon,s1,s1\na,1,2\nb,3,4\n", 'sample "s1" is repeated, in columns 2 and 3'),
        ("taxon,s1,s2\na,1,2\nb,3,4\nTotal,9,9\n", "named like a total"),
        ("otu1,5,5\notu2,1,2\notu3,3,4\n", "looks like a row of counts"),
        ("id,gut,gut\nname,s1,s2\na,1,2\nb,3,4\n", "two header rows"),
        ("taxon,s1,s2\na,0,0\nb,0,0\n", "every count is 0"),
        ('taxon,s1,s2\n"a,1,2\nb,3,4\n', "line 2: a quote"),
        ("sample,day,Blautia,Dorea\ns1,0,5,6\ns2,1,7,8\n", '"day" belongs in a sample table'),
        ("10.0\t5\t5\tU\t0\tunclassified\n90.0\t45\t0\tR\t1\troot\n", "Kraken report of one sample"),
        ("name\ttaxonomy_id\tnew_est_reads\nBlautia\t5\t9\n", "one sample's Bracken"),
        ("taxon,s1\n", "no table of counts"),
        ("\n\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "neither text nor"),
    ],
)
def test_refusals(read, table, message):
    with pytest.raises(InputError, match=message):
        read(table)


def test_orientation_with_no_sample_table(read):
    first, second = "ACGT" * 8, "TTGA" * 8
    assert list(read(f",{first},{second}\ns1,1,2\ns2,3,4\n").taxa) == [first, second]
    assert list(read(",a,b\ns1,1,2\ns2,3,4\n").taxa) == ["s1", "s2"]


def test_sample_data_beside_the_counts(read):
    study = read(
        "index,k__B;p__F,k__B;p__G,Unassigned;__,subject,day,bmi\ns1,1,2,3,m,0,22\ns2,4,5,6,m,7,23\n"
    )
    assert study.library_size.tolist() == [6, 15]
    assert (study.times.tolist(), study.samples["bmi"].tolist()) == ([0, 7], [22, 23])
    assert study.taxonomy["phylum"].tolist()[:2] == ["F", "G"]


def test_plainly_named_taxa_are_not_taken_for_sample_data(read):
    table = "sample,diet,Blautia,Dorea,Unassigned,Other\ns1,x,1,2,3,4\ns2,y,5,6,7,8\n"
    assert read(table, "sample,day\ns1,0\ns2,1\n").library_size.tolist() == [10, 26]


@pytest.mark.parametrize(
    ("column", "message"), [("bmi", "both have the columns bmi"), ("total_reads", "total")]
)
def test_numbers_about_samples_never_become_a_taxon(read, column, message):
    with pytest.raises(InputError, match=message):
        read(f"sample,{column},a,b\ns1,22,1,2\ns2,23,3,4\n", "sample,bmi\ns1,22\ns2,23\n")


def test_mothur_labels(read):
    table = "label\tGroup\tnumOtus\tO1\tO2\tO3\nunique\ts1\t3\t1\t2\t3\t\n0.10\ts1\t2\t3\t3\t\n"
    with pytest.raises(InputError, match=r"unique, 0\.10\. Choose one with --label"):
        read(table)
    with pytest.raises(InputError, match=r'no label "0\.1"'):
        read(table, label="0.1")
    assert frame_of(read(table, label="0.10")).to_dict() == {"s1": {"O1": 3, "O2": 3}}


MPA = "#Classification\ts1\ts2\nd__B\t20\t9\nd__B|p__F\t15\t9\nd__B|p__F|g__X\t10\t4\nd__B|g__Y\t3\t0.0\n"
LISTED = "name,taxRank,s1,s2\nB,D,20,9\nX,P,15,9\nX,G,10,4\nY,G,3,0\n"
KRAKEN = """#Number of Samples: 2
#Total Number of Reads: 31
#s1\ts1.kreport
#s2\ts2.kreport
#perc\ttot_all\ttot_lvl\ts1_all\ts1_lvl\ts2_all\ts2_lvl\tlvl_type\ttaxid\tname
6.4516\t2\t2\t1\t1\t1\t1\tU\t0\tunclassified
93.548\t29\t0\t20\t0\t9\t0\tR\t1\troot
93.548\t29\t2\t20\t2\t9\t0\tD\t2\t  B
77.419\t24\t10\t15\t5\t9\t5\tP\t3\t    F
45.161\t14\t9\t10\t5\t4\t4\tG\t4\t      X
16.129\t5\t5\t5\t5\t0\t0\tG1\t5\t        X group
9.6774\t3\t3\t3\t3\t0\t0\tG\t6\t      Y
"""
SUMMARY = "taxlevel\trankID\ttaxon\tdaughterlevels\ttotal\ts1\ts2\t\n0\t0\tRoot\t1\t17\t13\t4\t\n" + "".join(
    f"{place.count('.')}\t{place}\t{name}\t1\t{s1 + s2}\t{s1}\t{s2}\t\n"
    for place, name, s1, s2 in [
        *(("0" + ".1" * depth, f"clade{depth}", 13, 4) for depth in range(1, 6)),
        ("0.1.1.1.1.1.1", "X", 10, 4),
        ("0.1.1.1.1.1.2", "Y", 3, 0),
    ]
)


@pytest.mark.parametrize("table", [MPA, KRAKEN, SUMMARY, LISTED], ids=["mpa", "kraken", "mothur", "listed"])
def test_nested_ranks(read, table):
    with pytest.raises(InputError, match=r"nested ranks.*--rank NAME.*genus \(2 rows\)"):
        read(table)
    assert frame_of(read(table, rank="genus")).to_dict() == {"s1": {"X": 10, "Y": 3}, "s2": {"X": 4, "Y": 0}}


def test_lineages_that_stop_early_are_not_nested(read):
    assert read("taxon,s1\nk__B;p__F,2\nk__B;p__F;g__X,50\n").library_size.tolist() == [52]


def test_biom_brings_its_samples_and_lineages(read):
    about = {
        "observation_metadata": [{"taxonomy": lineage} for lineage in LINEAGES],
        "sample_metadata": [{"subject": "m", "day": str(day)} for day in (0, 1, 2, 9)],
    }
    for data in (writers.biom2(COUNTS, **about), writers.biom_table(COUNTS, **about).to_json("test")):
        study = read(data, rank="genus", end=2)
        assert list(study.taxa) == ["Blautia", "unclassified F", "Bacteroides"]
        assert study.times.tolist() == [0, 1, 2]


def test_dense_biom_as_r_writes_it(read):
    content = {
        "id": {},
        "matrix_type": "dense",
        "matrix_element_type": "int",
        "shape": [3, 3],
        "rows": [{"id": f"t{at}", "metadata": lineage} for at, lineage in enumerate(LINEAGES)],
        "columns": [{"id": f"s{at}", "metadata": None} for at in range(3)],
        "data": [[0, 1, 2], [1, 1, 0], [2, 0, 7]],
    }
    study = read(json.dumps(content))
    assert study.counts.toarray().tolist() == content["data"]
    assert study.taxonomy["phylum"].tolist() == ["F", "F", "G"]
    content["data"][2][2] = 7.5
    with pytest.raises(InputError, match="not a whole number"):
        read(json.dumps(content))


def test_artifacts_of_the_wrong_type(read):
    for kind, message in (
        ("FeatureTable[RelativeFrequency]", "relative"),
        ("Phylogeny[Rooted]", "Phylogeny"),
    ):
        with pytest.raises(InputError, match=message):
            read(writers.artifact(kind, "feature-table.biom", writers.biom2(COUNTS)))


def test_sheets_are_chosen_by_name(read):
    day = datetime.datetime
    samples = [["id", "subject", "date"], ["001", 7, day(2024, 3, 1)], ["c", 7, day(2024, 3, 2, 12)]]
    book = writers.workbook(otus=writers.rows_of(COUNTS), env=samples, blank=[])
    with pytest.raises(InputError, match=r"otus, env\. Choose one with --sheet counts=NAME"):
        read(book)
    study = read(book, book, sheet=["counts=otus", "samples=env"])
    assert (study.times.tolist(), study.subjects.tolist()) == ([0, 1.5], ["7", "7"])
    book = writers.workbook(Samples=samples, Counts=writers.rows_of(COUNTS))
    assert read(book, book).library_size.tolist() == [12, 10]


def test_one_workbook_with_the_usual_names_holds_a_study(tmp_path):
    samples = [["id", "subject", "day"], ["001", 7, 0], ["c", 7, 2]]
    sheets = {"Notes": [["by"], ["A"]], "ASV table": writers.rows_of(COUNTS), "Metadata": samples}
    (book := tmp_path / "study.xlsx").write_bytes(writers.workbook(**sheets))
    assert read_study(book, book).times.tolist() == [0, 2]
    assert read_study(book, book, sheet=["ASV table", "samples=Metadata"]).times.tolist() == [0, 2]
    with pytest.raises(InputError, match="could be the counts or the samples"):
        read_study(book, book, sheet="ASV table")


def test_merged_cells_hold_for_each_row(read):
    rows = [["id", "subject"], ["001", "m1"], ["b-2"], ["c", "m2"], ["d", "m2"]]
    study = read(writers.text(COUNTS), writers.workbook("B2:B3", env=rows))
    assert study.subjects.tolist() == ["m1", "m1", "m2", "m2"]


def test_a_line_break_in_a_cell_starts_no_row(read):
    counts = [["taxon", "s1", "s2"], ["a\nb", 1, 2], ["c", 3, 4]]
    samples = [["id", "body\nsite"], ["s1", "left\npalm"], ["s2", "gut"]]
    study = read(writers.workbook(otus=counts), writers.workbook(env=samples))
    assert frame_of(study).to_dict() == {"s1": {"a\nb": 1, "c": 3}, "s2": {"a\nb": 2, "c": 4}}
    assert study.samples["body site"].tolist() == ["left\npalm", "gut"]


@pytest.mark.parametrize("name", ["phyloseq.rds", "phyloseq.rda", "phyloseq_turned.rds", "subset_frame.rds"])
def test_counts_saved_by_r(read, name):
    assert frame_of(read(R_FILES / name)).equals(COUNTS)


def test_phyloseq_brings_its_samples_and_lineages(read):
    study = read(R_FILES / "phyloseq.rds")
    assert study.times.tolist() == [0, 3, 0, 10]
    np.testing.assert_array_equal(study.samples["weight"], [20.5, np.nan, 19, 21])
    assert study.samples[["cage", "treated", "diet"]].fillna("").to_dict("list") == {
        "cage": ["1", "1", "2", "2"],
        "treated": ["TRUE", "FALSE", "", "TRUE"],
        "diet": ["café", "chow", "", "chow"],
    }
    assert study.taxonomy["genus"].fillna("").tolist() == ["Blautia", "", "Bacteroides"]
    assert read(R_FILES / "phyloseq.rds", time="taken").times.tolist() == [0, 3.5, 0.25, 10]


def test_objects_of_a_workspace(read):
    workspace = R_FILES / "workspace.rda"
    assert len(read(workspace, workspace, taxonomy=workspace, rank="phylum").taxa) == 2
    with pytest.raises(InputError, match="relative abundances"):
        read(workspace, SAMPLES, sheet="shares")
    with pytest.raises(InputError, match="--sheet events=NAME"):
        read(workspace, SAMPLES, events=workspace)
