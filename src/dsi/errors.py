"""The one exception that users are meant to read."""


class DsiError(Exception):
    """Bad input or a failed job. The message names the file or setting, and the cause.

    Example:
        >>> try:
        ...     dsi.load_model("absent.safetensors")
        ... except dsi.DsiError as error:
        ...     print(error)
        absent.safetensors: no such file
    """
