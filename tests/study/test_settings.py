import pytest
from support.studies import SETTINGS, make_study

from trueup import InputError, Study, prompts
from trueup.study.state.judges import configured


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("show =", "shwo =", "items: unknown key 'shwo'. Did you mean 'show'"),
        (
            "positive =",
            "postive =",
            "questions.bad: unknown key 'postive'. Did you mean 'positive'",
        ),
        ('positive = "yes"', 'positive = "yse"', "Did you mean 'yes'"),
        ('positive = "yes"', "", "questions.bad.positive: is missing"),
        ('positive = "yes"', 'positive = ["yes", "no"]', "always 100%"),
        ('"no"]', '" YES"]', "repeated answer"),
        ('"no"]', '"skipped"]', "trueup uses 'skipped' itself"),
        ("[items]", "[items", "not valid TOML.*line 2"),
    ],
)
def test_mistakes_are_named_on_load(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"trueup.toml.*{message}"):
        make_study(tmp_path, settings=SETTINGS.replace(old, new))


def test_a_cost_cell_must_name_an_answer(tmp_path):
    with pytest.raises(InputError, match="'ye', which is not an answer. Did you mean 'yes'"):
        make_study(tmp_path, '[[questions.bad.costs.cell]]\ntruth = "ye"\ncost = 1')


def test_further_judges_override_the_main_one(tmp_path):
    more = 'model = "openai/a"\nprompt = "policy"\n[questions.bad.judges.b]\nmodel = "openai/b"'
    study = make_study(tmp_path, more)
    main, further = configured(study, study.question()).values()
    assert (main.model, further.model) == ("openai/a", "openai/b")
    assert main.prompt == further.prompt == prompts.load("policy", tmp_path)


def test_another_provider_never_inherits_the_address_or_the_key(tmp_path):
    more = """model = "openai/a"\napi_base = "http://127.0.0.1:1"\napi_key_env = "A_KEY"
        [questions.bad.judges.b]\nmodel = "anthropic/b"
        [questions.bad.judges.c]\nmodel = "openai/c" """
    study = make_study(tmp_path, more)
    _, other, same = configured(study, study.question()).values()
    assert (other.api_base, other.api_key_env) == (None, None)
    assert (same.api_base, same.api_key_env) == ("http://127.0.0.1:1", "A_KEY")


@pytest.mark.parametrize("rubric", prompts.RUBRICS)
def test_init_makes_a_study_that_loads(tmp_path, rubric):
    study = Study.init(tmp_path / "new", model='odd/"$model', rubric=rubric)
    assert configured(study, study.question())["main"].model == 'odd/"$model'
    assert study.status().next == "trueup add FILE"


def test_init_overwrites_nothing(tmp_path):
    make_study(tmp_path, second_opinions=True)
    with pytest.raises(InputError, match="already exists"):
        Study.init(tmp_path)
    assert (tmp_path / "trueup.toml").read_text() == SETTINGS


def test_a_folder_without_settings_is_no_study(tmp_path):
    with pytest.raises(InputError, match="trueup init"):
        Study(tmp_path)
    assert not list(tmp_path.iterdir())
