/* The commands, in the order of --help. */
#include "command.h"

extern const command example_command, fit_command, discover_command, predict_command, score_command,
    linearize_command, info_command, import_command, audit_command, repair_command, study_command,
    export_command, methods_command, completion_command, manpage_command;

const command *const commands[] = {
    &example_command,    //
    &fit_command,        //
    &discover_command,   //
    &predict_command,    //
    &score_command,      //
    &linearize_command,  //
    &info_command,       //
    &import_command,     //
    &audit_command,      //
    &repair_command,     //
    &study_command,      //
    &export_command,     //
    &methods_command,    //
    &completion_command, //
    &manpage_command,    //
    NULL,
};
