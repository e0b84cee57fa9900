"""Readable errors for fields that are validated by a regular expression."""

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError


def describe_pattern(description: str) -> WrapValidator:
    """Return a validator that reports a mismatch by `description`, instead of the `pattern`."""

    def validate_value(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError as error:
            if error.errors()[0]["type"] != "string_pattern_mismatch":
                raise
            context = {"description": description}
            raise PydanticCustomError("pattern", "Input should be {description}", context) from None

    return WrapValidator(validate_value)
