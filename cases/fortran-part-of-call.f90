! Taking a part of a function's result is not Fortran, and should get a diagnostic.
! https://github.com/conda-forge/ctng-compilers-feedstock/issues/155
! RUN: gfortran %O -c %s -o %t
! XFAIL[version < 14]: error
! XFAIL[version >= 14]: crash gfc_find_derived_types
program phases
  implicit none
  real :: height
  height = rotor(3)%im
  print *, height
contains
  function rotor(turns) result(z)
    integer, intent(in) :: turns
    complex :: z
    z = cmplx(0.0, real(turns))
  end function
end program
