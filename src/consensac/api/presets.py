"""Methods by name. Each published one does what its paper does and no more, and then gives the usual verdict."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from consensac.errors import InputError
from consensac.methods.method import Method
from consensac.public import public

_DEFAULT = Method()


class Preset(NamedTuple):
    method: Method
    paper: str


@public
def preset(name: str) -> Method:
    """The method with this name, to look into or to vary with `dataclasses.replace`.

    >>> preset("lo+").optimizer.inlier_limit
    7
    """
    if name == "default":
        return _DEFAULT
    if not isinstance(name, str) or name not in presets():
        raise InputError(f"method must be a Method or one of {', '.join(presets())}, not {name!r}")
    return presets()[name].method


def resolve_method(method: str | Method) -> Method:
    return method if isinstance(method, Method) else _DEFAULT if method == "default" else preset(method)


@cache
def presets() -> dict[str, Preset]:
    """Every named method, with its source."""
    from consensac import parts  # the default method needs few of them

    msac = Method(
        sampler=parts.Uniform(), verifier=parts.Full(), optimizer=None, polish=None, prune=False, repair=False
    )
    ransac = replace(msac, score=parts.InlierCount())
    thesis = replace(msac, score=parts.WidenedQuadratic())
    lebeda = "Lebeda 2013"
    table = {
        "default": (_DEFAULT, ""),
        "ransac": (ransac, "Fischler and Bolles 1981"),
        "msac": (msac, "Torr and Zisserman 1998"),
        "gold": (replace(msac, polish=parts.GoldStandard()), "Hartley and Zisserman 2004"),
        "mlesac": (replace(msac, score=parts.Likelihood()), "Torr and Zisserman 2000"),
        "mapsac": (replace(msac, score=parts.Posterior()), "Torr 2002"),
        "lmeds": (
            replace(msac, sampler=parts.Exhaustive(), score=parts.LeastQuantile(), stopping=parts.Thorough()),
            "Rousseeuw 1984",
        ),
        "magsac++": (replace(msac, score=parts.Marginal(), optimizer=parts.SigmaConsensus()), "Barath et al. 2020"),
        "guided": (replace(msac, sampler=parts.Weighted(), score=parts.Likelihood(0.5)), "Tordoff and Murray 2002"),
        "prosac": (
            replace(ransac, sampler=parts.Progressive(), stopping=parts.ProgressiveStopping()),
            "Chum and Matas 2005",
        ),
        "napsac": (replace(ransac, sampler=parts.Napsac()), "Myatt et al. 2002"),
        "p-napsac": (
            replace(msac, sampler=parts.ProgressiveNapsac(), optimizer=parts.InnerRansac(inlier_limit=7)),
            "Barath, Ivashechkin and Matas 2019",
        ),
        "tdd": (replace(ransac, verifier=parts.Pretest()), "Chum and Matas 2002"),
        "sprt": (replace(ransac, verifier=parts.Sprt()), "Chum and Matas 2008"),
        "bailout": (replace(ransac, verifier=parts.BailOut()), "Capel 2005"),
        "preemptive": (
            replace(msac, score=parts.Likelihood(0.5), verifier=parts.Preemptive(), stopping=parts.FixedCount(500)),
            "Nister 2003",
        ),
        "lo": (replace(thesis, optimizer=parts.InnerRansac()), "Chum, Matas and Kittler 2003; " + lebeda),
        "lo+": (replace(thesis, optimizer=parts.InnerRansac(inlier_limit=7)), lebeda),
        "lo'": (replace(thesis, optimizer=parts.IterativeRefit(inlier_limit=7)), lebeda),
        "lo#": (replace(thesis, optimizer=parts.InnerRansac(hashing=True)), lebeda),
        "lo+#": (replace(thesis, optimizer=parts.InnerRansac(inlier_limit=7, hashing=True)), lebeda),
        "covransac": (replace(ransac, optimizer=parts.PossibleInliers()), "Raguram, Frahm and Pollefeys 2009"),
        "degensac": (replace(thesis, optimizer=parts.Degensac()), "Chum, Werner and Matas 2005"),
        "qdegsac": (replace(ransac, polish=parts.Completion()), "Frahm and Pollefeys 2006"),
        "ils": (replace(msac, stopping=parts.FixedCount(0), polish=parts.Trimming()), lebeda + ", chapter 2"),
    }
    return {name: Preset(*entry) for name, entry in table.items()}
