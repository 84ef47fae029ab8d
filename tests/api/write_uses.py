"""Prints a Rust library that uses every public item of some crates, in each way that their users may.

Usage: write_uses.py RUSTDOC_JSON...
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from spelling import Json, Speller, angled, variant

# Rustdoc lists these, but stable Rust cannot name them in a bound.
UNSTABLE_TRAITS = ("Freeze", "StructuralPartialEq", "UnsafeUnpin")


def public_items(crate: Json, module: Json, prefix: str) -> Iterator[tuple[str, int]]:
    """Yields each public path under a module, with the id of the item that it names."""
    for member_id in module["inner"]["module"]["items"]:
        member = crate["index"][str(member_id)]
        kind, details = variant(member["inner"])
        if kind == "use":
            assert not details["is_glob"], details
            yield f"{prefix}::{details['name']}", details["id"]
        elif kind == "module":
            yield from public_items(crate, member, f"{prefix}::{member['name']}")
        else:
            yield f"{prefix}::{member['name']}", member_id


def exports(crate: Json) -> list[tuple[str, int]]:
    root = crate["index"][str(crate["root"])]
    return sorted(public_items(crate, root, root["name"]))


def public_paths(crate: Json, crates: list[Json]) -> dict[int, str]:
    """Rustdoc gives the path where an item is defined, which may lead through private modules."""
    exported = {}
    for each in crates:
        for path, item_id in exports(each):
            exported[tuple(each["paths"][str(item_id)]["path"])] = path
    paths = {}
    for item_id, summary in crate["paths"].items():
        defined = tuple(summary["path"])
        if defined in exported:
            paths[int(item_id)] = exported[defined]
        elif defined[0] in ("core", "alloc", "std") and len(defined) > 2:
            paths[int(item_id)] = f"std::{defined[1]}::{defined[-1]}"
    return paths


def call(speller: Speller, path: str, function: Json, outer_generics: list[Json]) -> str:
    """A function with the same signature, which passes its arguments on."""
    generics = [*outer_generics, function["generics"]]
    parameters = speller.parameters(*generics)
    inputs = function["sig"]["inputs"]
    types = [speller.type(input_type) for _, input_type in inputs]
    result_speller = speller
    if inputs and inputs[0][0] == "self" and "borrowed_ref" in inputs[0][1]:
        # What a method's result borrows, it borrows from `self`.
        lifetime = inputs[0][1]["borrowed_ref"]["lifetime"]
        result_speller = replace(speller, elided=lifetime or "'this")
        if not lifetime:
            parameters.insert(0, "'this")
            types[0] = "&'this " + types[0].removeprefix("&")
    names = [f"a{index}" for index in range(len(types))]
    arguments = ", ".join(f"{name}: {each}" for name, each in zip(names, types))
    qualifier = "const " if function["header"]["is_const"] else ""
    result = result_speller.result(function["sig"]["output"]) + speller.where_clause(*generics)
    return f"{qualifier}fn f{angled(parameters)}({arguments}){result} {{ {path}({', '.join(names)}) }}"


class Uses:
    """The uses of one crate's items. Each is one Rust item."""

    def __init__(self, crate: Json, crates: list[Json]) -> None:
        self.crate = crate
        self.speller = Speller(public_paths(crate, crates))

    def item(self, item_id: int) -> Json:
        return self.crate["index"][str(item_id)]

    def of_export(self, path: str, item_id: int) -> Iterator[str]:
        if str(item_id) not in self.crate["index"] or self.speller.paths[item_id] != path:
            # It belongs to another crate, or is used in full under another path.
            yield f"use {path};"
            return
        item = self.item(item_id)
        kind, details = variant(item["inner"])
        if kind == "function":
            yield call(self.speller, path, details, [])
            return
        if kind == "constant":
            yield f"const C: {self.speller.type(details['type'])} = {path};"
            return
        generics = details["generics"]
        full_type = path + angled([parameter["name"] for parameter in generics["params"]])
        head = f"fn f{angled(self.speller.parameters(generics))}(v: {full_type})"
        if kind == "type_alias":
            yield f"{head} -> {self.speller.type(details['type'])} {{ v }}"
        elif kind == "struct":
            yield f"{head} {{ let {self.pattern(path, item)} = &v; {self.field_types(item)}}}"
            yield from self.literal(path, item, head, full_type)
        elif kind == "enum":
            yield from self.of_enum(path, item, head, full_type)
        else:
            raise NotImplementedError(kind)
        yield from self.of_impls(path, [self.item(each)["inner"]["impl"] for each in details.get("impls", [])])

    def fields(self, item: Json) -> tuple[list[Json], bool]:
        """The public fields of a struct or variant, and whether users may count on there being no others."""
        _, details = variant(item["inner"])
        shape, contents = variant(details["kind"])
        ids = contents or []
        is_whole = "non_exhaustive" not in item["attrs"]
        if shape == "tuple":
            is_whole = is_whole and None not in ids
        elif contents:
            ids = contents["fields"]
            is_whole = is_whole and not contents["has_stripped_fields"]
        return [self.item(each) for each in ids if each is not None], is_whole

    def pattern(self, path: str, item: Json) -> str:
        fields, is_whole = self.fields(item)
        parts = [f"{field['name']}: f_{field['name']}" for field in fields]
        if not is_whole:
            parts.append("..")
        return f"{path} {{ {', '.join(parts)} }}"

    def field_types(self, item: Json) -> str:
        """Statements that hold the bindings of `pattern` to their types. A raw pointer does not coerce by `Deref`."""
        statements = ""
        for field in self.fields(item)[0]:
            field_type = self.speller.type(field["inner"]["struct_field"])
            statements += f"let _: *const {field_type} = &raw const *f_{field['name']}; "
        return statements

    def literal(self, path: str, item: Json, head: str, full_type: str) -> Iterator[str]:
        fields, is_whole = self.fields(item)
        if not is_whole:
            return
        shape, contents = variant(variant(item["inner"])[1]["kind"])
        if shape == "tuple":
            path += f"({', '.join('any()' for _ in fields)})"
        elif contents:
            path += " { " + ", ".join(f"{field['name']}: any()" for field in fields) + " }"
        yield f"{head} -> {full_type} {{ {path} }}"

    def of_enum(self, path: str, item: Json, head: str, full_type: str) -> Iterator[str]:
        details = item["inner"]["enum"]
        members = [self.item(each) for each in details["variants"]]
        # An import fails through a type alias, though every other use of a variant works.
        yield f"use {path}::{{{', '.join(member['name'] for member in members)}}};"
        arms = []
        for member in members:
            member_path = f"{path}::{member['name']}"
            arms.append(f"{self.pattern(member_path, member)} => {{ {self.field_types(member)}}}")
            yield from self.literal(member_path, member, head, full_type)
        if details["has_stripped_variants"] or "non_exhaustive" in item["attrs"]:
            arms.append("_ => {}")
        yield f"{head} {{ match &v {{ {' '.join(arms)} }} }}"
        if all(member["inner"]["variant"]["kind"] == "plain" for member in members):
            value = 0
            for member in members:
                if discriminant := member["inner"]["variant"]["discriminant"]:
                    value = int(discriminant["value"])
                yield f"const _: () = assert!({path}::{member['name']} as i128 == {value});"
                value += 1

    def of_impls(self, path: str, impls: list[Json]) -> Iterator[str]:
        # The traits that are implemented for one type under the same conditions share a function.
        traits: dict[tuple[str, str], list[str]] = {}
        for impl in impls:
            if impl["blanket_impl"] or impl["is_negative"]:
                continue
            if impl["trait"] and impl["trait"]["path"] in UNSTABLE_TRAITS:
                continue
            speller = replace(self.speller, self_type=self.speller.type(impl["for"]))
            if impl["trait"]:
                head = f"fn f{angled(speller.parameters(impl['generics']))}(v: {speller.self_type})"
                traits.setdefault((head, speller.where_clause(impl["generics"])), []).append(
                    speller.path(impl["trait"])
                )
                continue
            for member in map(self.item, impl["items"]):
                kind, details = variant(member["inner"])
                if kind == "function":
                    yield call(speller, f"{path}::{member['name']}", details, [impl["generics"]])
                else:
                    yield f"const C: {speller.type(details['type'])} = {path}::{member['name']};"
        for (head, where_clause), names in traits.items():
            yield f"{head} -> impl {' + '.join(sorted(names))}{where_clause} {{ v }}"


def main() -> None:
    crates = [json.loads(Path(name).read_text()) for name in sys.argv[1:]]
    print("fn any<T>() -> T { loop {} }")
    for crate in crates:
        uses = Uses(crate, crates)
        for path, item_id in exports(crate):
            print(f"\n// {path}")
            for use in uses.of_export(path, item_id):
                print(f"const _: () = {{ {use} }};")


if __name__ == "__main__":
    main()
