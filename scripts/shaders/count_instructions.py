"""Counts the instructions that a sweep executes for each pixel, on an AMD card.

    python3 count_instructions.py FOLDER

The folder has each recipe's jobs, and the RDNA 2 assembly of its shaders. All of a
sweep's loops depend only on the job, so they run on the card's scalar unit. Emulating
that unit therefore gives one wave's path through the code. Every instruction on the
path counts as one, scalar or vector, and so does each side of a branch on which lanes
may differ.
"""

import json
import operator
import re
import sys
from collections.abc import Callable
from pathlib import Path

WORD = 0xFFFF_FFFF
MOST_STEPS = 1_000_000
# The offsets of two bindings' descriptors in their set.
JOBS = 0
PROGRAM = 16
# The most that each recipe may take, which is a tenth above what Mesa 22.3 gives.
BUDGETS = {"imagenet": 370, "deit": 1400, "guide": 770, "cifar": 235}


def signed(word: int) -> int:
    return word - 2 * (word & 0x8000_0000)


# These set the condition code if the result is not zero.
LOGIC: dict[str, Callable[[int, int], int]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "lshl": lambda a, b: a << (b & 31),
    "lshr": lambda a, b: a >> (b & 31),
    "bfe": lambda a, b: a >> (b & 31) & (1 << (b >> 16 & 127)) - 1,
}
# These set it on a carry or a borrow.
SUMS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "lshl1_add": lambda a, b: 2 * a + b,
    "lshl2_add": lambda a, b: 4 * a + b,
    "lshl3_add": lambda a, b: 8 * a + b,
    "lshl4_add": lambda a, b: 16 * a + b,
}
COMPARISONS = {
    name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")
} | {"lg": operator.ne}


class Shader:
    """A shader's instructions, each as its name and its operands, and its labels."""

    def __init__(self, assembly: str) -> None:
        self.instructions: list[tuple[str, list[str]]] = []
        self.labels: dict[str, int] = {}
        for line in assembly.splitlines():
            words = line.partition(";")[0].replace(",", " ").split()
            if not words:
                continue
            if words[0].endswith(":"):
                self.labels[words[0][:-1]] = len(self.instructions)
            else:
                self.instructions.append((words[0], words[1:]))


def registers_of(operand: str) -> list[str]:
    """Returns the 32-bit registers that an operand such as `s[4:7]` stands for."""
    if span := re.fullmatch(r"s\[(\d+):(\d+)\]", operand):
        return [f"s{number}" for number in range(int(span[1]), int(span[2]) + 1)]
    if operand in ("vcc", "exec"):
        return [f"{operand}_lo", f"{operand}_hi"]
    return [operand]


class Wave:
    """The first wave of a dispatch with one job.

    A value is `None` if it depends on a vector register.
    """

    def __init__(self, job: bytes, program: bytes) -> None:
        self.buffers = {JOBS: job, PROGRAM: program}
        # The arguments, such as the workgroup's number, are all zero.
        self.registers: dict[str, int | None] = {
            f"s{number}": 0 for number in range(16)
        }

    def run(self, shader: Shader) -> int:
        """Returns how many instructions the wave executes."""
        place = 0
        for count in range(1, MOST_STEPS):
            name, operands = shader.instructions[place]
            place += 1
            if name == "s_endpgm":
                return count
            if "branch" not in name:
                self.execute(name, operands)
            elif self.takes(name):
                place = shader.labels[operands[0]]
        raise ValueError("a loop does not end: does its length differ between lanes?")

    def takes(self, branch: str) -> bool:
        if branch == "s_branch":
            return True
        # It skips code that no lane needs. Some lane is assumed to need it.
        if branch == "s_cbranch_execz":
            return False
        condition = self.read("src_scc")
        if branch in ("s_cbranch_scc0", "s_cbranch_scc1") and condition is not None:
            return condition == int(branch[-1])
        raise ValueError(f"{branch} depends on more than the job")

    def read(self, operand: str) -> int | None:
        if operand == "null":
            return 0
        if re.fullmatch(r"-?(0x[0-9a-f]+|\d+)", operand):
            return int(operand, 0) & WORD
        return self.registers.get(registers_of(operand)[0])

    def write(self, operand: str, value: int | None) -> None:
        for register in registers_of(operand):
            self.registers[register] = None if value is None else value & WORD

    def execute(self, name: str, operands: list[str]) -> None:
        if name.startswith(
            ("s_waitcnt", "s_clause", "s_nop", "s_inst_prefetch", "s_setprio")
        ):
            return
        if name.startswith("v_"):
            self.write(operands[0], None)
        elif name.startswith("s_load"):
            # It loads a descriptor, for which its offset stands.
            self.write(operands[0], self.read(operands[2]))
        elif name.startswith("s_buffer_load"):
            self.load(operands)
        elif name.startswith("s_"):
            self.compute(name, operands)

    def load(self, operands: list[str]) -> None:
        target, descriptor, offset, *rest = operands
        binding = self.read(descriptor)
        start = self.read(offset)
        if binding not in self.buffers or start is None:
            self.write(target, None)
            return
        start += sum(
            int(part.removeprefix("offset:"), 0)
            for part in rest
            if part.startswith("offset:")
        )
        for index, register in enumerate(registers_of(target)):
            at = start + 4 * index
            self.write(
                register, int.from_bytes(self.buffers[binding][at : at + 4], "little")
            )

    def compute(self, name: str, operands: list[str]) -> None:
        operation, _, kind = name.removeprefix("s_").rpartition("_")
        values = [self.read(operand) for operand in operands]
        if operation in ("mov", "movk"):
            self.move(operands, values[1], kind)
        elif operation == "cselect":
            condition = self.read("src_scc")
            if condition is None:
                self.write(operands[0], None)
            else:
                self.write(operands[0], values[1] if condition else values[2])
        elif operation in ("mul", "mulk", "mul_hi"):
            a, b = values[-2:]
            shift = 32 if operation == "mul_hi" else 0
            self.write(operands[0], None if a is None or b is None else a * b >> shift)
        elif operation.startswith(("cmp", "bitcmp")):
            self.write("src_scc", compare(operation, kind, *values))
        else:
            result, condition = calculate(operation, kind, *values[-2:])
            self.write(operands[0], result)
            self.write("src_scc", condition)

    def move(self, operands: list[str], value: int | None, kind: str) -> None:
        targets = registers_of(operands[0])
        sources = registers_of(operands[1])
        if len(sources) == 2:
            self.registers.update(
                zip(targets, [self.read(source) for source in sources], strict=True)
            )
            return
        self.write(operands[0], value)
        # A constant is extended by its sign.
        if kind == "b64" and value is not None:
            self.write(targets[1], signed(value) >> 31)


def compare(operation: str, kind: str, a: int | None, b: int | None) -> int | None:
    if a is None or b is None:
        return None
    if operation.startswith("bitcmp"):
        return int(a >> (b & 31) & 1 == int(operation[-1]))
    holds = COMPARISONS[operation.rpartition("_")[2]]
    return int(holds(signed(a), signed(b)) if kind == "i32" else holds(a, b))


def calculate(
    operation: str, kind: str, a: int | None, b: int | None
) -> tuple[int | None, int | None]:
    """Returns the result and the condition code.

    After an operation that is not emulated both are unknown, so a branch that depends
    on it fails, and cannot go the wrong way.
    """
    if a is None or b is None:
        return None, None
    if operation in LOGIC:
        result = LOGIC[operation](a, b) & WORD
        return result, int(result != 0)
    if operation in SUMS:
        result = SUMS[operation](a, b)
        return result, int(result != result & WORD) if kind == "u32" else None
    if operation in ("min", "max") and kind == "u32":
        return (min if operation == "min" else max)(a, b), None
    return None, None


def instructions_a_pixel(folder: Path, recipe: str) -> float:
    batch = json.loads((folder / f"{recipe}.json").read_text())
    names = {sweep["shader"] for row in batch["rows"] for sweep in row["sweeps"]}
    shaders = {name: Shader((folder / f"{name}.spv.s").read_text()) for name in names}
    total = 0
    for row in batch["rows"]:
        for sweep in row["sweeps"]:
            wave = Wave(bytes(sweep["job"]), bytes(row["program"]))
            total += (
                wave.run(shaders[sweep["shader"]])
                * sweep["workgroups"]
                * batch["workgroup_size"]
            )
    pixels: int = sum(row["pixels"] for row in batch["rows"])
    return total / pixels


def main() -> None:
    exceeded = []
    for recipe, budget in BUDGETS.items():
        count = instructions_a_pixel(Path(sys.argv[1]), recipe)
        print(f"{recipe:10}{count:6.0f} instructions a pixel")
        if count > budget:
            exceeded.append(f"{recipe} takes over {budget}")
    if exceeded:
        sys.exit("\n".join(exceeded))


if __name__ == "__main__":
    main()
