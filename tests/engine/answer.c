/* An SQLite extension whose function answer() gives 42. It needs no header, since SQLite's table
   of routines keeps its order for ever. */
enum { CREATE_FUNCTION = 45, RESULT_INT = 82, UTF8 = 1 };
typedef void Function(void *context, int count, void **arguments);
typedef int CreateFunction(void *, const char *, int, int, void *, Function *, void *, void *);
typedef void ResultInt(void *context, int value);

static void **routines;

static void answer(void *context, int count, void **arguments) {
    ((ResultInt *)routines[RESULT_INT])(context, 42);
}

int sqlite3_extension_init(void *db, char **error, void **table) {
    routines = table;
    return ((CreateFunction *)routines[CREATE_FUNCTION])(db, "answer", 0, UTF8, 0, answer, 0, 0);
}
