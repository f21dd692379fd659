/** The commit protocol: prepare, one durable decision, completion and recovery. */
@NullMarked
package dev.mortise.commit;

import org.jspecify.annotations.NullMarked;
