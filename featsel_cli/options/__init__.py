"""Option declarations (`keywords`), their parsing, and the frozen types of the parsed values."""
