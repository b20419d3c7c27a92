"""Words in many languages, stop words, and what is no word."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordurn import Corpus, WordurnWarning, load, read_corpus
from wordurn._cli.options import Reading
from wordurn._corpus import saving, stop_words
from wordurn._corpus.matching import match
from wordurn._corpus.preprocessing import Preprocessing


def words(text, **options):
    return " ".join(Corpus.from_texts([text], **options).to_tokens()[0])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("spanish.txt", "trabajo empleo valor estado poder verdad días tiempo país gobierno"),
        ("japanese_spaced.txt", "図書館 新しい 本 読む | 自動車 産業 発展 食べ物 働く"),
        ("japanese_nouns.txt", "図書館 経済 政府 産業 | 自動車 環境 発展 労働"),
        ("korean.txt", "농부 물 쌀 콩 | 정부 집 값 돈"),
        ("turkish.txt", "ışık ışık ışık | ırmak ırmak ırmak"),
        ("arabic.txt", "المدرسة | المدرسة المدرسة"),
        ("chinese_traditional.txt", "討論 問題 國家 | 讨论 问题 国家"),
        ("chinese_circled.txt", "有权 工作 | 有权 休息"),
        ("vietnamese_segmented.txt", "học_sinh giáo_viên | nhà_nước công_ty"),
        ("pdf_hyphens", "government funds agriculture"),
        ("markup.txt", "rt sam_river floods storms | great film café scene dragged"),
    ],
)
def test_samples_need_no_option_and_a_saved_corpus_treats_them_alike(files, name, expected):
    corpus = read_corpus(files / name)
    assert " | ".join(map(" ".join, corpus.to_tokens())) == expected
    loaded = saving.from_datatree(saving.to_datatree(corpus))
    for text, tokens in zip(corpus.texts, corpus.to_tokens(), strict=True):
        assert match(loaded, [text]).corpus.to_tokens() == [tokens]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "図書館で新しい本を読む。自動車産業の発展について",
            "図書館 新しい 本 読む 自動車 産業 発展",
        ),
        ("図書館経済政府産業", "図書館 経済 政府 産業"),
        ("รัฐบาลและประชาชนทำงานในโรงเรียน", "รัฐบาล ประชาชน ทำงาน โรงเรียน"),
        ("그리고 AI가 물 및 쌀", "ai 물 쌀"),
        ('צה"ל של צה״ל עם ג׳ירפה בֵּית־סֵפֶר', 'צה"ל צה"ל ג\'ירפה בית ספר'),
        ("ذهب الطَّالِبُ إلى الجامعـــة", "ذهب الطالب الجامعة"),
        ("Irak'ın ve İstanbul'da IŞIK yağmur ılık", "ırak istanbul ışık yağmur ılık"),
        (
            "Illinois IMF ışık yağmur Isparta KADIN ılık",
            "illinois imf ışık yağmur ısparta kadın ılık",
        ),
        ("India and Iran met Erdoğan", "india iran met erdoğan"),
        ("臺灣的計算機網絡與數據庫", "臺灣 計算機網絡 數據庫"),
        ("① first ⑵ second, m² CO₂ _third_", "first second m2 co2 third"),
    ],
)
def test_more_scripts(text, expected):
    assert words(text) == expected


def test_options_that_name_the_language_or_the_length_rule(files):
    assert read_corpus(files / "turkish.txt", stop_words="tr").vocabulary == ("ışık", "ırmak")
    assert words("IRMAK", stop_words="tr") == "ırmak"
    assert words("농부 물", min_length=2) == "농부"


def test_a_note_gives_the_limit_of_korean():
    assert "particles stay" in repr(Corpus.from_texts(["정부는 학교를 지었다"]))
    assert "particles stay" not in repr(Corpus.from_texts(["The word 학교 means school"]))


def test_no_list_holds_a_common_noun(files):
    lines = (files / "nouns.txt").read_text(encoding="utf-8").splitlines()
    assert len(lines) >= 10
    for language, *nouns in map(str.split, lines):
        assert len(set(nouns)) >= 100
        assert Corpus.from_tokens([nouns], stop_words=language).to_tokens() == [nouns]


@pytest.mark.parametrize("language", stop_words.known_languages())
def test_every_list_is_told_from_the_others(language):
    corpus = Corpus.from_tokens([[*stop_words.language_list(language), "zzz"]], stop_words="auto")
    assert f"stop words ({language})" in repr(corpus)


def test_a_note_names_the_commonest_dropped_words():
    corpus = Corpus.from_texts(["of the cod, the ships, the 7 nets of 7 men, of the"])
    assert corpus.notes[1] == "The commonest words dropped: 'the', 'of', '7'."


@pytest.mark.parametrize("options", [{}, {"lowercase": False}, {"phrases": "auto"}])
def test_a_stop_word_may_be_several_words(files, options):
    stop = ["covid-19", "e-mail", "new york"]
    corpus = read_corpus(files / "own_stop_words.txt", extra_stop_words=stop, **options)
    assert corpus.to_tokens() == [["closed", "schools", "replaced", "letters"]]
    assert match(corpus, ["COVID-19 letters"]).unseen.tolist() == [0]


def test_the_parts_of_a_stop_word_stay_where_they_stand_alone():
    text = "New mail: e-mail from New York, the U.S.A. and Mr. O'Brien's crew"
    stop = ["e-mail", "New York", "U.S.A.", "mr.", "O’Brien"]
    assert words(text, extra_stop_words=stop) == "new mail crew"
    assert Corpus.from_tokens([["new_york", "cod"]], stop_words=["New York"]).n_tokens == 1


@pytest.mark.parametrize("kind", ["stems", "lemmas"])
def test_a_stop_word_goes_in_every_form_unless_it_is_a_function_word(kind):
    assert words("studies mines", extra_stop_words=["study", "mine"], base_forms=kind) == "mines"


def test_a_stop_word_that_matches_nothing_gets_a_warning():
    with pytest.warns(WordurnWarning, match=r"corpus: '!!', 'shps'\.$"):
        assert words("ships carry cod", stop_words=["shps", "!!", "cod", "the"]) == "ships carry"


@pytest.mark.parametrize(
    ("listed", "kept"),
    [("cod\nNew York\nmail\n", ["new", "ships"]), ("cod new\nyork mail\n", ["ships"])],
)
def test_a_file_of_stop_words_has_one_a_line_or_many(tmp_path, listed, kept):
    (tmp_path / "stop.txt").write_text(listed)
    (tmp_path / "a.txt").write_text("new ships, New York cod mail")
    corpus = Reading(stop_words=str(tmp_path / "stop.txt")).read(tmp_path / "a.txt")
    assert corpus.to_tokens() == [kept]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<a href="http://x.org/a?b=1">cod</a><p class=x>CO<sub>2</sub>', "cod co2"),
        ("cod<script>var a = 1 < 2</script><!-- note -->ships", "cod ships"),
        ("&lt;br&gt;cod&amp;amp;ships &#233;t&#xE9; AT&T; R&D", "cod ships été"),
        ("ratio<limit and width>height", "ratio limit width height"),
        (
            "ratio<limit when size=2 the greedy step, width>height",
            "ratio limit size greedy step width height",
        ),
        ("<font size=2 nowrap>cod<iframe allowfullscreen src='a b'>", "cod"),
        ("cod (www.cod.org/a_b), pic.twitter.com/Ab3 ann@cod.org.ships", "cod"),
        ("[ships](https://a.org/b) see:https://a.org/c cod/herring", "ships see cod herring"),
        ('**cod** ![nets](img/boat.png "Boat") [sic](ships)', "cod nets sic ships"),
        ("访问https://a.cn/b经济发展", "访问 经济 发展"),
        ("\x1b[1;31merror\x1b[0m \\033[32mpassed", "error passed"),
        ("^[[31mred^[[0m cod_x000D_\nships <U+0001F600> caf<U+00E9>", "red cod ships café"),
        ("HTTP://A.ORG/AB cod WWW.Cod.org https://a.org/Économie_d'État ships", "cod ships"),
        ("<td nowrap>cod&nbspships &amp nets&ampere", "cod ships nets ampere"),
        ("agri¬\nculture agri\u2010\nculture", "agriculture agriculture"),
        ("enjoy self-govern-\nment, enjoy-\nment", "enjoy self government enjoyment"),
        ("GOV-\r\nERNMENT agri- \n  culture Anglo-\nSaxon", "government agriculture anglo saxon"),
        ("long-\nterm and long-term, pre-\nand post", "long term long term pre post"),
    ],
)
def test_what_is_no_word_becomes_no_term(text, expected):
    assert words(text) == expected
    assert ("Cleaned away" in repr(Corpus.from_texts([text]))) == (text[:4] not in ("rati", "long"))


def test_spans_point_into_the_original_text():
    text = "<p>The caf&eacute; https://a.org/ships gov-\nernment <b>ships</b> ship</p>"
    _, spans = Corpus.from_texts([text], base_forms="stems")._spans(0)
    assert [text[a:b] for a, b in spans] == ["caf&eacute;", "gov-\nernment", "ships", "ship"]


@given(st.lists(st.text("aB é'n t.-_\n\x1c\u3000\u200b7本の😀", max_size=12), max_size=4))
def test_the_fast_split_is_the_plain_one(texts):
    for rules in (Preprocessing(), Preprocessing("words-1", lowercase=False)):
        plain = [[word for word, _, _ in rules._find_words(text) if word] for text in texts]
        assert Corpus._from_arrays(*rules.tokenise(texts)[:3]).to_tokens() == plain


@pytest.mark.parametrize("name", ["texts", "counts", "tokenizer"])
def test_a_fit_saved_under_the_first_rules_keeps_them(files, tmp_path, name):
    cases = json.loads((files / "first_rules" / "expected.json").read_text(encoding="utf-8"))[name]
    fit = load(files / "first_rules" / f"{name}.nc")
    fit.save(tmp_path / "again.nc")
    for corpus in (fit.corpus, load(tmp_path / "again.nc").corpus):
        for case in cases:
            matched, unseen = match(corpus, case["new"])
            assert (matched.to_tokens(), unseen.tolist()) == (case["tokens"], case["unseen"])


def test_a_fit_saved_under_the_second_rules_keeps_them(files):
    cases = json.loads((files / "second_rules" / "expected.json").read_text(encoding="utf-8"))
    for name, case in cases.items():
        matched, unseen = match(load(files / "second_rules" / f"{name}.nc").corpus, case["new"])
        assert (matched.to_tokens(), unseen.tolist()) == (case["tokens"], case["unseen"])
