"""The tables of the class database. See docs/results.md."""

APPLICATION_ID = int.from_bytes(b"MLGr")
FORMAT_VERSION = 1

TABLES = frozendict(
    assignment="(id INTEGER PRIMARY KEY CHECK (id = 1), content TEXT NOT NULL)",
    students="""(
        student_id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        label TEXT NOT NULL,
        lms TEXT NOT NULL,
        lms_id TEXT NOT NULL,
        account TEXT NOT NULL,
        section TEXT NOT NULL,
        entry_name TEXT NOT NULL,
        split_from INTEGER REFERENCES students,
        carried_result TEXT
    )""",
    aliases="""(
        student_id INTEGER NOT NULL REFERENCES students,
        alias TEXT NOT NULL,
        PRIMARY KEY (student_id, alias)
    )""",
    files="(digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
    attempts="""(
        student_id INTEGER NOT NULL REFERENCES students,
        position INTEGER NOT NULL,
        is_replaced INTEGER NOT NULL,
        files_digest TEXT NOT NULL,
        source TEXT NOT NULL,
        lms_attempt_id TEXT NOT NULL,
        upload_number INTEGER NOT NULL,
        time TEXT,
        late_flag INTEGER,
        is_partial INTEGER NOT NULL,
        PRIMARY KEY (student_id, position)
    )""",
    results="(student_id INTEGER PRIMARY KEY REFERENCES students, content BLOB NOT NULL)",
    manual_edits="""(
        edit_id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        part_id TEXT NOT NULL,
        name TEXT NOT NULL,
        content TEXT,
        is_undo INTEGER NOT NULL,
        marker TEXT NOT NULL,
        time TEXT NOT NULL
    )""",
    runs="""(
        run_id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        command TEXT NOT NULL,
        changes TEXT NOT NULL
    )""",
    recorded_grades="(id INTEGER PRIMARY KEY CHECK (id = 1), content TEXT NOT NULL)",
)
# Only the holder of the batch lock writes these. Parents come before the tables that refer to them.
BATCH_TABLES = ("assignment", "students", "aliases", "files", "attempts", "results")
