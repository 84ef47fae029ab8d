"""Spells the types and generics of rustdoc's JSON as Rust source. A form that it does not know is an error."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


def variant(value: Json | str) -> tuple[str, Any]:
    """Splits one of rustdoc's enums into its tag and its contents."""
    if isinstance(value, str):
        return value, None
    return next(iter(value.items()))


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


@dataclass(frozen=True)
class Speller:
    # A public path for the id of each type and trait.
    paths: dict[int, str]
    # What `Self` stands for.
    self_type: str = ""
    # What an elided lifetime stands for.
    elided: str = "'_"

    def type(self, json: Json) -> str:
        match variant(json):
            case "generic", "Self":
                return self.self_type
            case (("generic" | "primitive"), name):
                return name
            case "resolved_path", path:
                return self.path(path)
            case "borrowed_ref", reference:
                lifetime = self.lifetime(reference["lifetime"])
                prefix = "&" if lifetime == "'_" else f"&{lifetime} "
                if reference["is_mutable"]:
                    prefix += "mut "
                target = self.type(reference["type"])
                return f"{prefix}({target})" if target.startswith(("dyn ", "impl ")) else prefix + target
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "tuple", elements:
                return "(" + " ".join(f"{self.type(element)}," for element in elements) + ")"
            case "impl_trait", bounds:
                return "impl " + self.bounds(bounds)
            case "dyn_trait", dynamic:
                parts = [self.path(bound["trait"]) for bound in dynamic["traits"]]
                if dynamic["lifetime"]:
                    parts.append(dynamic["lifetime"])
                return "dyn " + " + ".join(parts)
        raise NotImplementedError(json)

    def lifetime(self, name: str | None) -> str:
        return self.elided if name in (None, "'_") else str(name)

    def path(self, json: Json) -> str:
        name = self.paths[json["id"]]
        match variant(json["args"] or "none"):
            case "none", _:
                return name
            case "angle_bracketed", arguments:
                parts = [self.argument(argument) for argument in arguments["args"]]
                for constraint in arguments["constraints"]:
                    parts.append(f"{constraint['name']} = {self.type(constraint['binding']['equality']['type'])}")
                return name + angled(parts)
            case "parenthesized", signature:
                # Elision starts afresh inside `Fn(...)`.
                inner = Speller(self.paths, self.self_type)
                inputs = ", ".join(inner.type(each) for each in signature["inputs"])
                return f"{name}({inputs}){inner.result(signature['output'])}"
        raise NotImplementedError(json)

    def argument(self, json: Json) -> str:
        if "lifetime" in json:
            return self.lifetime(json["lifetime"])
        return self.type(json["type"])

    def result(self, json: Json | None) -> str:
        return f" -> {self.type(json)}" if json else ""

    def bounds(self, bounds: list[Json]) -> str:
        parts = []
        for bound in bounds:
            if "outlives" in bound:
                parts.append(self.lifetime(bound["outlives"]))
            else:
                prefix = "?" if bound["trait_bound"]["modifier"] == "maybe" else ""
                parts.append(prefix + self.path(bound["trait_bound"]["trait"]))
        return " + ".join(parts)

    def parameters(self, *generics: Json) -> list[str]:
        """The generic parameters with their bounds, lifetimes first."""
        lifetimes = []
        types = []
        for parameter in (parameter for each in generics for parameter in each["params"]):
            name = parameter["name"]
            kind, details = variant(parameter["kind"])
            if kind == "lifetime":
                lifetimes.append(f"{name}: {' + '.join(details['outlives'])}".removesuffix(": "))
            elif not details["is_synthetic"]:
                types.append(f"{name}: {self.bounds(details['bounds'])}".removesuffix(": "))
        return lifetimes + types

    def where_clause(self, *generics: Json) -> str:
        parts = []
        for predicate in (predicate for each in generics for predicate in each["where_predicates"]):
            kind, details = variant(predicate)
            if kind == "lifetime_predicate":
                parts.append(f"{details['lifetime']}: {' + '.join(details['outlives'])}")
            else:
                parts.append(f"{self.type(details['type'])}: {self.bounds(details['bounds'])}")
        return f" where {', '.join(parts)}" if parts else ""
