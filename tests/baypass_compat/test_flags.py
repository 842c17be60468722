import pytest

from baypass_core.cli.n_baypass import main, parse
from baypass_core.errors import InputError


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-gfile g -efil e", "unknown flag -efil; did you mean -efile"),
        ("-gfile g stray", "unknown flag stray"),
        ("-gfile g -tauB0 1", "-tauB0 is not supported"),
        ("-gfile -efile e", "-gfile needs a value"),
        ("-gfile g -setpibetapar -betapiprior 1", "-betapiprior needs two values"),
        ("-gfile g -nval many", "-nval many: .*integer"),
        ("-gfile g -efile e -maxbeta inf", "-maxbeta inf: .*finite"),
        ("-gfile g -seed 1 -seed 2", "-seed is given twice"),
        ("", "no genotypes"),
        ("-pooldatafile p", "-pooldatafile needs -poolsizefile"),
        ("-gfile g -auxmodel", "-auxmodel needs -efile"),
        ("-gfile g -efile e -isingbeta 1", "-isingbeta needs -auxmodel"),
        ("-gfile g -betapiprior 2 3", "-betapiprior needs -setpibetapar"),
        ("-gfile g -countdatafile c", "-gfile and -countdatafile do not go together"),
        ("-gfile g -omegafile o -nicholsonprior", "-omegafile and -nicholsonprior"),
        ("-gfile g -efile e -covmcmc -auxmodel", "-covmcmc and -auxmodel"),
        ("-gfile g -efile e -minbeta 0.5", "must be below -maxbeta"),
    ],
)
def test_a_bad_command_line_is_refused_by_name(line, cause):
    with pytest.raises(InputError, match=cause):
        parse(line.split())


def test_values_may_be_negative_and_defaults_may_be_spelled_out():
    line = "-gfile g -efile e -minbeta -1e-1 -isingbeta 0.0 -rho 1 -omegafile o -npop -1"
    assert parse(line.split()).minbeta == -0.1


@pytest.mark.parametrize(
    ("line", "effort", "idle"),
    [
        ("-npilot 15 -upalphaalt -nval 500", 1, ["-npilot", "-upalphaalt", "-nval"]),
        ("-nval 4000", 4, []),
        ("-nval 2000 -thin 50 -burnin 2500", 5, ["-burnin"]),
    ],
)
def test_more_samples_raise_the_effort_and_tuning_does_nothing(line, effort, idle):
    flags = parse(["-gfile", "g", *line.split()])
    assert (flags.effort, flags.without_effect) == (effort, idle)


def test_help_lists_the_flags_with_their_defaults(capsys):
    main(["-help"])
    assert "-auxPbetaprior X X    Beta prior of AUX's P (default 0.02 1.98)" in capsys.readouterr().out
