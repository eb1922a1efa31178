# Both packages are shipped whole, beside the modules, in the layout that they have here.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} BrainOutcomeLib/* brainoutcome/*)
list(FILTER files EXCLUDE REGEX "(^|/)(__pycache__/|\\.)")
set(scripts ${files})
list(FILTER scripts INCLUDE REGEX "\\.py$")
list(FILTER files EXCLUDE REGEX "\\.py$")

slicerMacroBuildScriptedModule(NAME BrainOutcomeCommon SCRIPTS BrainOutcomeCommon.py ${scripts} RESOURCES ${files})
