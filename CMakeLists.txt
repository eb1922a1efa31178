cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(BrainOutcome)

# The Extensions Index reads these addresses as quoted literals. Replace OWNER when the repository is published.
set(EXTENSION_HOMEPAGE "https://github.com/OWNER/SlicerBrainOutcome")
set(EXTENSION_ICONURL "https://raw.githubusercontent.com/OWNER/SlicerBrainOutcome/main/Resources/BrainOutcome.png")
set(EXTENSION_SCREENSHOTURLS "https://raw.githubusercontent.com/OWNER/SlicerBrainOutcome/main/docs/images/tissue-fate.png")
set(EXTENSION_CONTRIBUTORS "The BrainOutcome contributors")
set(EXTENSION_DESCRIPTION "Outcome prediction from brain MRI. Research software, not a medical device.")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# A module is NAME.py and everything under its Resources folder. Installed modules share one folder, so each
# resource carries its module's name.
macro(brainOutcomeModule name)
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} Resources/*)
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${name}.py RESOURCES ${resources} WITH_GENERIC_TESTS)
endmacro()

add_subdirectory(Common)
add_subdirectory(TissueFate)
add_subdirectory(PerfusionMaps)
add_subdirectory(Thrombolysis)
add_subdirectory(InfarctScreening)
add_subdirectory(Pseudoprogression)
add_subdirectory(StrokeOutcome)
## NEXT_MODULE

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
