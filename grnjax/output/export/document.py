"""An SBML document under construction, which turns any name into a valid identifier."""

import re
from collections.abc import Iterable
from typing import Any, SupportsFloat

import libsbml

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Document:
    """Level 3 Version 1, which every simulator reads. Methods return the identifier they chose."""

    def __init__(self, name: str, time_unit: str | None) -> None:
        self._document = libsbml.SBMLDocument(3, 1)
        self._model = self._document.createModel()
        self._taken: set[str] = set()
        self._name(self._model, "network", name)
        cell = self._model.createCompartment()
        self._cell = self._name(cell, "cell")
        cell.setConstant(True)
        cell.setSize(1)
        cell.setSpatialDimensions(3)
        if time_unit in _SECONDS:
            self._set_time_unit(_SECONDS[time_unit])

    def species(self, name: str, level: float) -> str:
        species = self._model.createSpecies()
        species.setCompartment(self._cell)
        species.setInitialConcentration(float(level))
        species.setHasOnlySubstanceUnits(False)
        species.setBoundaryCondition(False)
        species.setConstant(False)
        return self._name(species, name, name)

    def parameter(self, name: str, value: SupportsFloat, *, constant: bool = True) -> str:
        parameter = self._model.createParameter()
        parameter.setValue(float(value))
        parameter.setConstant(constant)
        return self._name(parameter, name, name)

    def function(self, name: str, arguments: str, formula: str) -> str:
        function = self._model.createFunctionDefinition()
        function.setMath(_math(f"lambda({arguments}, {formula})"))
        return self._name(function, name)

    def synthesis(self, species: str, rate: str, modifiers: Iterable[str]) -> None:
        reaction = self._reaction(f"make_{species}", rate)
        _refer(reaction.createProduct(), species)
        for modifier in dict.fromkeys(modifiers):
            reaction.createModifier().setSpecies(modifier)

    def decay(self, species: str, rate: str) -> None:
        _refer(self._reaction(f"lose_{species}", rate).createReactant(), species)

    def rate(self, variable: str, formula: str) -> None:
        _assign(self._model.createRateRule(), variable, formula)

    def define(self, variable: str, formula: str) -> None:
        _assign(self._model.createAssignmentRule(), variable, formula)

    def start_at(self, variable: str, formula: str) -> None:
        assignment = self._model.createInitialAssignment()
        assignment.setSymbol(variable)
        assignment.setMath(_math(formula))

    def switch(self, time: float, values: dict[str, float]) -> None:
        event = self._model.createEvent()
        self._name(event, "switch")
        event.setUseValuesFromTriggerTime(True)
        trigger = event.createTrigger()
        trigger.setInitialValue(False)
        trigger.setPersistent(True)
        trigger.setMath(_math(f"time >= {number(time)}"))
        for variable, value in values.items():
            _assign(event.createEventAssignment(), variable, number(value))

    def text(self, notes: str) -> str:
        escaped = _plain(notes).replace("<", "&lt;").replace(">", "&gt;")
        self._model.setNotes(f'<p xmlns="http://www.w3.org/1999/xhtml">{escaped}</p>')
        return str(libsbml.writeSBMLToString(self._document))

    def _reaction(self, name: str, rate: str) -> Any:
        reaction = self._model.createReaction()
        self._name(reaction, name)
        reaction.setReversible(False)
        reaction.setFast(False)
        reaction.createKineticLaw().setMath(_math(f"{self._cell} * {rate}"))
        return reaction

    def _set_time_unit(self, seconds: int) -> None:
        definition = self._model.createUnitDefinition()
        self._model.setTimeUnits(self._name(definition, "time_unit"))
        unit = definition.createUnit()
        unit.setKind(libsbml.UNIT_KIND_SECOND)
        unit.setExponent(1)
        unit.setScale(0)
        unit.setMultiplier(seconds)

    def _name(self, element: Any, wish: str, name: str | None = None) -> str:
        """libSBML ignores an invalid identifier silently, and parses PI or TIME as built-ins."""
        stem = re.sub(r"\W", "_", wish, flags=re.ASCII)
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        identifier, count = stem, 1
        while identifier in self._taken or not _is_free(identifier):
            count += 1
            identifier = f"{stem}_{count}"
        self._taken.add(identifier)
        element.setId(identifier)
        if name is not None:
            element.setName(_plain(name))
        return identifier


def number(value: SupportsFloat) -> str:
    return f"({float(value)!r})"


def _is_free(identifier: str) -> bool:
    node = libsbml.parseL3Formula(identifier)
    return node is not None and node.getType() == libsbml.AST_NAME


def _plain(text: str) -> str:
    """libSBML leaves what looks like an entity unescaped, and XML has no control characters."""
    return re.sub(r"[\x00-\x1f]", " ", text).replace("&", "&amp;")


def _math(formula: str) -> Any:
    node = libsbml.parseL3Formula(formula)
    if node is None:
        raise ValueError(libsbml.getLastParseL3Error())
    return node


def _assign(rule: Any, variable: str, formula: str) -> None:
    rule.setVariable(variable)
    rule.setMath(_math(formula))


def _refer(reference: Any, species: str) -> None:
    reference.setSpecies(species)
    reference.setStoichiometry(1)
    reference.setConstant(True)
