/*
 * output.h
 *	  Building one column's vector from the pieces that its pages give.
 *
 * The result is a dictionary vector if every piece with values in it came as
 * codes.  The arrays are kept from one batch to the next.
 */
#ifndef PAIMON_OUTPUT_H
#define PAIMON_OUTPUT_H

#include "base/buffer.h"
#include "vector/vector.h"

typedef enum OutputForm
{
	OUTPUT_UNDECIDED,
	OUTPUT_CODES,
	OUTPUT_VALUES,
} OutputForm;

typedef struct ColumnOutput
{
	Vector vector;
	size_t width;
	OutputForm form;
	const Vector *dictionary; /* in the form of codes */
	ByteBuffer values;
	ByteBuffer codes;
	ByteBuffer nulls;  /* may stop short, where the rest are not NULL */
	int borrowed_from; /* the first slot that may point into the current page, or -1 */
} ColumnOutput;

extern ColumnOutput output_create(const DataType *type);
extern void output_begin(ColumnOutput *output);

/*
 * A piece is added in up to three steps: its null flags if it has any NULLs;
 * the codes or values of just the slots that are not NULL, written to the room
 * given; and the matching add function, which spreads them out.
 */
extern uint8_t *output_null_room(ColumnOutput *output, int nslots);

extern uint32_t *output_code_room(ColumnOutput *output, int nslots);
extern void output_add_codes(ColumnOutput *output, const Vector *dictionary, int nslots,
							 int npresent);

extern void *output_value_room(ColumnOutput *output, int nslots);
extern void output_add_values(ColumnOutput *output, int nslots, int npresent);

/* Adds slots whose contents do not matter. */
extern void output_add_blanks(ColumnOutput *output, int nslots);

/* Makes those values, which are not copied, the whole of the output. */
extern void output_borrow(ColumnOutput *output, const void *values, int count);

/* Copies to the current arena any strings in a page that is about to be replaced. */
extern void output_leave_page(ColumnOutput *output);

extern const Vector *output_finish(ColumnOutput *output);

#endif /* PAIMON_OUTPUT_H */
