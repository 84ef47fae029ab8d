"""Write the HIP programs of one seed.

A seed gives a batch of programs that have no name in common. They share source files, so that they share the cost of
starting compilers and linkers. Each function folds what it stored in its stack, registers and LDS into its result after
its calls return, so a callee that overwrites any of it changes the number.
"""

import random
from dataclasses import dataclass, field
from pathlib import Path

FILES = 3
# Kernels and overrides of weak functions go in the first files, which are never put in an archive.
PLAIN_FILES = 2
HEADER = -1
DYNAMIC_LDS_WORDS = 16


@dataclass(frozen=True)
class Traits:
    """What the programs of a batch may do. In one link, each of these changes how the other programs are treated."""

    pointers: bool
    unbounded_stacks: bool
    lds_in_functions: bool
    many_registers: bool
    callbacks: bool


@dataclass
class Kernel:
    name: str  # in messages and, with "_run", of its launcher
    symbol: str
    static_lds: int  # bytes that it cannot do without
    dynamic_lds: int
    calls_back: bool


@dataclass
class Program:
    name: str
    bounded: bool  # false if it may recurse, use alloca or call into another code object
    calls_pointers: bool = False
    kernels: list[Kernel] = field(default_factory=list)


@dataclass
class Function:
    name: str
    visible_in: int  # a file, or HEADER for all
    parameters: str = "word v"
    arguments: str = "v"
    lds: dict[str, int] = field(default_factory=dict)  # the bytes of each variable that it reaches


@dataclass
class Body:
    file: int
    before: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    lds: dict[str, int] = field(default_factory=dict)

    def text(self, last: str = "return v;") -> str:
        return "{\n" + "".join(f"  {line}\n" for line in [*self.before, *self.calls, *self.after, last]) + "}"


class Writer:
    """Writes one program."""

    def __init__(self, name: str, traits: Traits) -> None:
        self.random = random.Random(name)
        self.traits = traits
        self.stack_grows = traits.unbounded_stacks and self.chance(0.6)
        self.calls_back = traits.callbacks and self.chance(0.3)
        self.program = Program(name, bounded=not (self.stack_grows or self.calls_back))
        # One large array would hide a shortfall of a few bytes on another path.
        self.has_arrays = self.chance(0.7)
        self.sources: dict[int, list[str]] = {file: [] for file in range(HEADER, FILES)}
        self.finished: list[Function] = []
        self.functions_left = self.random.randint(2, 6)
        self.names = 0
        self.statics = [0] * FILES
        self.uses_dynamic_lds = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{self.program.name}_{stem}{self.names}"

    def any_file(self) -> int:
        return self.random.randrange(FILES)

    # What a function holds while it calls others

    def hold(self, body: Body, first: str, last: str) -> None:
        body.before += [f"{first} = v;", f"{last} = v + 1;"]
        body.after.append(f"v = v * 3 + ({first} ^ {last} << 4);")

    def add_array(self, body: Body) -> None:
        sizes = [4, 9, 40, 100, 300, 300, 1000, 4200] if self.program.bounded else [4, 9, 40, 100]
        words = self.random.choice(sizes)
        alignment = self.random.choice([4, 4, 4, 64, 256])
        body.before.append(f"alignas({alignment}) volatile word local[{words}];")
        if self.chance(0.5):
            self.hold(body, "local[0]", f"local[{words - 1}]")
        else:
            body.before.append("word odd = v & 1;")
            self.hold(body, "local[odd]", f"local[{words - 1} - odd]")

    def add_alloca(self, body: Body) -> None:
        body.before.append("word count = (v & 3) * 8 + 4;")
        body.before.append("volatile word *more = (word *)__builtin_alloca(count * 4);")
        self.hold(body, "more[0]", "more[count - 1]")

    def add_static_lds(self, body: Body) -> None:
        if body.file != HEADER and self.chance(0.3):
            name, words = f"{self.program.name}_common{body.file}", 8
            definition = f"SHARED volatile word {name}[{words}];"
            if definition not in self.sources[body.file]:
                self.sources[body.file].insert(0, definition)
        else:
            name, words = self.fresh("lds"), self.random.choice([4, 6, 32, 100])
            alignment = self.random.choice([4, 4, 16, 256])
            body.before.append(f"SHARED volatile word {name}[{words}] __attribute__((aligned({alignment})));")
        body.lds[name] = 4 * words
        self.hold(body, f"{name}[ITEM]", f"{name}[{words - 1} - ITEM]")

    def add_dynamic_lds(self, body: Body, base: str) -> None:
        self.uses_dynamic_lds = True
        self.hold(body, f"{base}[ITEM]", f"{base}[{DYNAMIC_LDS_WORDS - 1} - ITEM]")

    def add_registers(self, body: Body) -> None:
        most = 120 if self.traits.many_registers else 63
        body.before.append(f"USE_VGPR({self.random.randint(33, most)});")
        if self.chance(0.4):
            body.before.append(f"USE_SGPR({self.random.randint(40, 90)});")
        if self.chance(0.4):
            body.before.append(f"USE_AGPR({self.random.randint(0, 40)});")

    def add_live_values(self, body: Body) -> None:
        values = [f"live{n}" for n in range(self.random.choice([3, 6, 20]))]
        body.before += [f"word {value} = v + {n}; IN_REGISTER({value});" for n, value in enumerate(values)]
        body.after += [f"IN_REGISTER({value}); v += {value};" for value in values]

    def add_variable(self, body: Body) -> None:
        name = self.fresh("data")
        self.sources[HEADER].append(f"extern DEVICE word {name};")
        self.sources[self.any_file()].append(f"DEVICE word {name} = {self.random.randrange(1000)};")
        body.after.append(f"v += {name};")

    def leaf_body(self, file: int, in_kernel: bool = False) -> Body:
        body = Body(file)
        if self.has_arrays and self.chance(0.55):
            self.add_array(body)
        if self.stack_grows and self.chance(0.2):
            self.add_alloca(body)
        if in_kernel or self.traits.lds_in_functions:
            if self.chance(0.35):
                self.add_static_lds(body)
            if self.chance(0.2):
                self.add_dynamic_lds(body, "AFTER_STATIC_LDS" if in_kernel and self.chance(0.5) else "dynamic_lds")
        if self.chance(0.1 if in_kernel else 0.4):
            self.add_registers(body)
        if self.chance(0.12):
            self.add_live_values(body)
        if self.chance(0.1):
            self.add_variable(body)
        return body

    # Calls

    def body(self, file: int) -> Body:
        body = self.leaf_body(file)
        while self.functions_left > 0 and self.chance(0.5):
            self.add_call(body)
        # With nothing after it, the last call may become a tail call.
        if not body.calls or self.chance(0.6):
            body.after.append(f"v ^= {self.random.randint(1, 64)};")
        return body

    def add_call(self, body: Body) -> None:
        ways = [self.call_new] * 5 + [self.call_again] * 2
        if self.traits.pointers:
            ways += [self.call_through_table, self.call_through_pointer, self.call_virtual]
        if self.stack_grows:
            ways += [self.call_recursive] * 3
        self.random.choice(ways)(body)

    def call(self, body: Body, callee: Function) -> None:
        body.lds |= callee.lds
        if "Block" in callee.parameters:
            block = callee.parameters.split(", ")[1].split()[0]
            body.calls.append(f"{{ {block} block; ENDS(block, v); v = {callee.name}(v, block); }}")
        else:
            body.calls.append(f"v = {callee.name}({callee.arguments});")

    def call_new(self, body: Body) -> None:
        self.call(body, self.function(body.file, any_signature=True))

    def call_again(self, body: Body) -> None:
        known = [function for function in self.finished if function.visible_in in (HEADER, body.file)]
        self.call(body, self.random.choice(known) if known else self.function(body.file))

    def two_targets(self, body: Body, file: int) -> list[str]:
        self.program.calls_pointers = True
        targets = [self.function(file), self.function(file)]
        for target in targets:
            body.lds |= target.lds
        return [target.name for target in targets]

    def call_through_table(self, body: Body) -> None:
        name, file = self.fresh("table"), self.any_file()
        first, second = self.two_targets(body, file)
        self.sources[HEADER].append(f"extern DEVICE Function {name}[2];")
        self.sources[file].append(f"DEVICE Function {name}[2] = {{{first}, {second}}};")
        body.calls.append(f"v = {name}[ITEM](v);")

    def call_through_pointer(self, body: Body) -> None:
        first, second = self.two_targets(body, body.file)
        body.calls.append(
            f"{{ Function volatile pointer = ITEM ? (Function){first} : (Function){second}; v = pointer(v); }}"
        )

    def call_virtual(self, body: Body) -> None:
        base, derived = self.fresh("api_Base"), self.fresh("api_Derived")
        self.sources[HEADER].append(f"struct {base} {{ DEVICE virtual word apply(word v); }};")
        self.sources[HEADER].append(f"struct {derived} : {base} {{ DEVICE word apply(word v) override; }};")
        self.program.calls_pointers = True
        self.functions_left -= 2
        for name in (base, derived):
            method = self.body(self.any_file())
            self.sources[method.file].append(f"DEVICE word {name}::apply(word v) {method.text()}")
            body.lds |= method.lds
        objects = f"{base} a; {derived} b; {base} *volatile object = ITEM ? &a : &b;"
        body.calls.append(f"{{ {objects} v = object->apply(v); }}")

    def call_recursive(self, body: Body) -> None:
        """One function that calls itself, or two that call each other, up to three levels deep."""
        names = [self.fresh("api_recurse") for _ in range(self.random.randint(1, 2))]
        self.functions_left -= len(names)
        self.sources[HEADER] += [f"DEVICE word {name}(word v);" for name in names]
        for name, following in zip(names, names[1:] + names[:1]):
            step = self.leaf_body(self.any_file())
            if self.traits.pointers and self.chance(0.3):
                step.before.append(f"Function volatile again = {following};")
                following = "again"
            step.calls.append(f"if (v & 3) v = {following}(v - 1);")
            step.after.append("IN_REGISTER(v); v = v * 5 + 1;")
            self.sources[step.file].append(f"DEVICE NOINLINE word {name}(word v) {step.text()}")
            body.lds |= step.lds
        body.calls.append(f"v = {names[0]}((v & ~3) + 2 + ITEM);")

    # Functions

    def take_stack_arguments(self, function: Function) -> list[str]:
        """Give the function more arguments than fit in registers, and return the lines that read some."""
        if self.chance(0.5):
            words = self.random.choice([20, 40])
            function.parameters = f"word v, Block<{words}> given"
            return self.random.choice([[], ["v += given.words[0];"], [f"v += given.words[{words - 1}];"]])
        count = self.random.choice([34, 48])
        function.parameters = "word v" + "".join(f", word a{n}" for n in range(count))
        function.arguments = ", ".join(["v"] * (count + 1))
        return self.random.choice([[], ["v += a31;"], [f"v += a{count - 1};"]])

    def function(self, caller_file: int, any_signature: bool = False) -> Function:
        """Define a function that code in caller_file can name."""
        self.functions_left -= 1
        kind = self.random.choice(["global"] * 4 + ["static", "template", "template", "weak"])
        if kind == "static" and caller_file != HEADER:
            # Numbered by file, so that files have static functions of one name.
            self.statics[caller_file] += 1
            function = Function(f"{self.program.name}_static{self.statics[caller_file]}", visible_in=caller_file)
            file, prefix = caller_file, "static "
        elif kind == "template":
            function = Function(self.fresh("template"), visible_in=HEADER)
            file, prefix = HEADER, "template <int N> "
        else:
            function = Function(self.fresh("api"), visible_in=HEADER)
            file, prefix = self.random.randrange(PLAIN_FILES) if kind == "weak" else self.any_file(), ""

        reads = []
        if any_signature and self.chance(0.1 if self.has_arrays else 0.5):
            reads = self.take_stack_arguments(function)
        head = f"word {function.name}({function.parameters})"
        if not prefix:
            self.sources[HEADER].append(f"DEVICE {head};")
        if kind == "weak" and self.chance(0.3):
            prefix = "WEAK "
        elif kind == "weak":
            loser = self.leaf_body(self.random.choice([other for other in range(FILES) if other != file]))
            self.sources[loser.file].append(f"WEAK DEVICE {head} {loser.text('return ~v;')}")

        body = self.body(file)
        body.before[:0] = reads
        inlining = "NOINLINE " if self.chance(0.8) else ""
        self.sources[file].append(f"{prefix}DEVICE {inlining}{head} {body.text()}")
        function.lds = body.lds
        if kind == "template":
            function.name += "<1>"
        self.finished.append(function)
        return function

    # Kernels

    def kernel(self, first: bool, launched: bool = True) -> None:
        name = self.fresh("kernel") + "_"
        file = self.random.randrange(PLAIN_FILES)
        is_template = launched and self.chance(0.2)
        body = self.leaf_body(HEADER if is_template else file, in_kernel=True)
        body.before.insert(0, "word v = data[ITEM];")
        if first:
            self.add_call(body)
            while self.functions_left > 0:
                self.add_call(body)
        else:
            self.call_again(body)
        calls_back = first and self.calls_back
        if calls_back:
            body.calls.append("v = ((Function)callback)(v);")

        bounds = "BOUNDS(256) " if self.traits.many_registers else ""
        definition = f"KERNEL {bounds}void {name}(word *data, void *callback) {body.text('data[ITEM] = v;')}"
        if is_template:
            self.sources[HEADER].append(f"template <int N> {definition}")
        else:
            self.sources[file].append(f'extern "C" {definition}')
        if not launched:
            return

        dynamic_lds = 4 * DYNAMIC_LDS_WORDS if self.uses_dynamic_lds else 0
        launch = f"(word *data, void *callback) {{ LAUNCH({name}{'<1>' if is_template else ''}, {dynamic_lds}); }}"
        self.sources[file].append(f'extern "C" void {name}run{launch}')
        if is_template:
            self.sources[(file + 1) % PLAIN_FILES].append(f"void {name}again{launch}")
        symbol = f"_Z{len(name)}{name}ILi1EEvPjPv" if is_template else name
        self.program.kernels.append(Kernel(name, symbol, sum(body.lds.values()), dynamic_lds, calls_back))

    def write(self) -> None:
        self.kernel(first=True)
        if self.chance(0.25):
            self.kernel(first=False)
        if self.chance(0.2):
            self.kernel(first=False, launched=False)


def generate(seed: int, indices: list[int], folder: Path) -> list[Program]:
    """Write these programs of the seed's batch to programs.h and to file0.hip, file1.hip and so on."""
    chooser = random.Random(f"traits {seed}")
    traits = Traits(
        pointers=chooser.random() < 0.5,
        unbounded_stacks=chooser.random() < 0.4,
        lds_in_functions=chooser.random() < 0.4,
        many_registers=chooser.random() < 0.5,
        callbacks=chooser.random() < 0.4,
    )
    writers = [Writer(f"s{seed}p{index}", traits) for index in indices]
    for writer in writers:
        writer.write()

    for file in range(HEADER, FILES):
        name, included = ("programs.h", "prelude.h") if file == HEADER else (f"file{file}.hip", "programs.h")
        lines = [f'#include "{included}"', *(line for writer in writers for line in writer.sources[file])]
        (folder / name).write_text("\n".join(lines) + "\n")
    return [writer.program for writer in writers]
