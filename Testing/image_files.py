"""Writing images as other programs do, with no code from the library's own reader or writer."""

import nibabel
import numpy as np
import SimpleITK as sitk


def write(path, array, affine):
    """`array` is (i, j, k) or (i, j, k, layer); the suffix chooses the format."""
    if ".nii" in path.name:
        nibabel.save(nibabel.Nifti1Image(array, affine), path)
    else:
        sitk.WriteImage(to_itk(array, affine), path, useCompression=path.suffix == ".nrrd")
    return path


def to_itk(array, affine):
    image = sitk.GetImageFromArray(np.swapaxes(array, 0, 2), isVector=array.ndim == 4)
    lps = np.diag([-1, -1, 1, 1]) @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(lps[:3, 3].tolist())
    return image


def reoriented(array, affine, codes):
    """The same scan with its axes running towards `codes`, such as "SLP"."""
    nifti = nibabel.Nifti1Image(array, affine)
    change = nibabel.orientations.ornt_transform(
        nibabel.io_orientation(affine), nibabel.orientations.axcodes2ornt(codes)
    )
    turned = nifti.as_reoriented(change)
    return np.asarray(turned.dataobj), turned.affine


def write_dicom(folder, array, affine, slope=1.0, series=1):
    """A classic MR series, a file a slice, stored as integers with a rescale slope."""
    from pydicom.dataset import Dataset, FileMetaDataset
    from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

    folder.mkdir(exist_ok=True)
    lps = np.diag([-1, -1, 1, 1]) @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    for index in range(array.shape[2]):
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.SOPClassUID, file.SOPInstanceUID, file.Modality = MRImageStorage, generate_uid(), "MR"
        file.StudyInstanceUID, file.SeriesInstanceUID = "1.2.3", f"1.2.3.{series}"
        file.SeriesNumber, file.InstanceNumber = series, index + 1
        file.ImageOrientationPatient = (lps[:3, :2] / spacing[:2]).T.ravel().round(8).tolist()
        file.ImagePositionPatient = (lps @ [0, 0, index, 1])[:3].round(5).tolist()
        file.PixelSpacing, file.SliceThickness = spacing[1::-1].round(6).tolist(), spacing[2].round(6)
        file.RescaleSlope, file.RescaleIntercept = slope, 0
        file.set_pixel_data(np.round(array[:, :, index].T / slope).astype(np.uint16), "MONOCHROME2", 16)
        file.save_as(folder / f"{series}-{index:03}.dcm", enforce_file_format=True)
    return folder


def dice(one, other):
    return 2 * np.count_nonzero(one & other) / (np.count_nonzero(one) + np.count_nonzero(other))
