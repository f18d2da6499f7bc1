"""Infer an input's format, dialect and schema from a sample of its first rows.

The steps, in order, and the modules to read first:

1. `directories` expands the arguments into files, and `format_detection` selects their readers.
2. `sampling` reads an `InputSample`, using `dialect_sniffing` and `header`.
3. `layout_builder` turns the sample into a `Layout`, using `roles`, `column_types` and
   `label_forms`. Given a reference schema, `schema_matching` locates its columns instead.
4. `fragments` pairs each reader with its layout.

An explicit option always overrides inference. Ambiguous evidence raises an error that names the
option to pass. Each decision is recorded with its reason, for `featsel inspect`.
"""
